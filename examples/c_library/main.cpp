// Calls the library on a 16 x 8 image that holds 0..128, then checks that bad calls are refused.

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "brighten.h"

static void expect(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "failed: %s. %s\n", what, brighten_last_error());
        std::exit(EXIT_FAILURE);
    }
}

static void expect_refusal(const BrightenImage* input, BrightenImage output, BrightenStatus status) {
    expect(brighten(input, &output) == status && *brighten_last_error(), "a bad call is refused");
    std::printf("refused with status %d: %s\n", status, brighten_last_error());
}

int main() {
    constexpr size_t width = 16, height = 8;
    constexpr uint8_t untouched = 200;
    std::vector<uint8_t> pixels(width * height);
    std::iota(pixels.begin(), pixels.end(), 0);
    const BrightenImage input{pixels.data(), width, height, width};

    for (const size_t stride : {width, width + 3}) {
        std::vector<uint8_t> results(stride * height, untouched);
        const BrightenImage output{results.data(), width, height, stride};
        expect(brighten(&input, &output) == BRIGHTEN_STATUS_OK, "the call works");
        for (size_t i = 0; i < results.size(); ++i) {
            const size_t y = i / stride, x = i % stride;
            expect(results[i] == (x < width ? pixels[y * width + x] + 2 : untouched), "the output is the input + 2");
        }
    }
    std::puts("the output is the input + 2");

    const BrightenImage empty{nullptr, 0, height, 0};
    expect(brighten(&empty, &empty) == BRIGHTEN_STATUS_OK, "an empty image works");

    std::vector<uint8_t> results(width * height);
    expect_refusal(nullptr, {results.data(), width, height, width}, BRIGHTEN_STATUS_INVALID_ARGUMENT);
    expect_refusal(&input, {nullptr, width, height, width}, BRIGHTEN_STATUS_INVALID_ARGUMENT);
    expect_refusal(&input, {results.data(), width, height, width - 1}, BRIGHTEN_STATUS_INVALID_ARGUMENT);
    expect_refusal(&input, {results.data(), width, height, SIZE_MAX}, BRIGHTEN_STATUS_INVALID_ARGUMENT);
    expect_refusal(&input, input, BRIGHTEN_STATUS_INVALID_ARGUMENT);
    expect_refusal(&input, {results.data(), height, width, height}, BRIGHTEN_STATUS_SIZE_MISMATCH);
}
