#!/usr/bin/env python3
"""Writes every Rust sample of the README and the manual into the project in the current folder.

The samples of a page run in order, as the body of one function. A sample's first line may say otherwise:

- `// build.rs` or `// src/kernels.rs`: it goes in that file.
- `// This needs a GPU.`: it stands alone, and is skipped where there is none.
- `// From FILE`: it is an excerpt of that file, which CI builds and runs. This holds for any language.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = re.compile(r"^```(rust|cpp)\n(.*?)^```", re.MULTILINE | re.DOTALL)

MAIN = """
mod kernels;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn has_gpu(page: &str) -> warpcraft::Result<bool> {{
    let has_gpu = warpcraft::Device::best()?.is_gpu();
    if !has_gpu {{
        println!("SKIPPED a sample of {{page}}, which needs a GPU");
    }}
    Ok(has_gpu)
}}

fn main() -> Outcome {{
    {pages}
    println!("The manual's samples pass on {{}}", warpcraft::Device::best()?);
    Ok(())
}}
"""


def expect_excerpt(page: Path, file: str, text: str) -> None:
    if " ".join(text.split()) not in " ".join((ROOT / file).read_text().split()):
        sys.exit(f"{page.name} quotes {file}, which does not have:\n{text}")


def main() -> None:
    files: dict[str, str] = defaultdict(str)
    pages = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        body = ""
        for language, sample in SAMPLE.findall(page.read_text()):
            first, rest = sample.split("\n", 1)
            if first.startswith("// From "):
                expect_excerpt(page, first.removeprefix("// From "), rest)
            elif language != "rust":
                sys.exit(f"{page.name} has a sample of {language} that names no file")
            elif first in ("// build.rs", "// src/kernels.rs"):
                files[first.removeprefix("// ")] += rest
            elif first == "// This needs a GPU.":
                body += f'if has_gpu("{page.name}")? {{\n{rest}}}\n'
            else:
                body += sample + ("main()?;\n" if "fn main()" in sample else "")
        if body:
            pages.append(f"// {page.name}\n(|| -> Outcome {{\n{body}Ok(())\n}})()?;\n")

    # Each page imports the same names.
    files["src/kernels.rs"] = "#![allow(unused_imports)]\n" + files["src/kernels.rs"]
    files["src/main.rs"] = MAIN.format(pages="\n".join(pages))
    Path("src").mkdir(exist_ok=True)
    for name, text in files.items():
        Path(name).write_text(text)


if __name__ == "__main__":
    main()
