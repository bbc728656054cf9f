# Builds the peers that are written in CUDA. scripts/peers runs it, and sets OUT, ARCH and CCCL.
NVCC = nvcc -O3 -std=c++17 -arch=$(ARCH) -compress-mode=size
OBJECTS = $(OUT)-objects/$(ARCH)
FAMILIES = $(notdir $(basename $(wildcard generated/*.cu)))
FLAGS_newest = -I $(CCCL)

all: $(foreach version,newest toolkit,$(OUT)/generated-$(version) $(OUT)/cub-$(version))

define with_version
$(OBJECTS)/$(1)/%.o: generated/%.cu generated/job.cuh
	@mkdir -p $$(@D)
	$(NVCC) $(FLAGS_$(1)) -c $$< -o $$@
$(OUT)/generated-$(1): $(FAMILIES:%=$(OBJECTS)/$(1)/%.o)
	$(NVCC) -Xlinker -s $$^ -o $$@
$(OUT)/cub-$(1): fixed/cub.cu fixed/formulas.cuh
	$(NVCC) $(FLAGS_$(1)) -Xlinker -s $$< -o $$@
endef
$(foreach version,newest toolkit,$(eval $(call with_version,$(version))))
