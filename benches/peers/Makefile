# Builds the peers that are written in CUDA. scripts/peers runs it, and sets OUT, ARCH, CCCL and RAFT.
NVCC = nvcc -O3 -std=c++17 -arch=$(ARCH) -compress-mode=size
OBJECTS = $(OUT)-objects/$(ARCH)
FAMILIES = $(filter-out raft,$(notdir $(basename $(wildcard generated/*.cu))))
FLAGS_newest = -I $(CCCL)

# RAFT takes longest, so it starts first.
all: $(OUT)/generated-raft $(foreach version,newest toolkit,$(OUT)/generated-$(version) $(OUT)/cub-$(version))

# The two libraries that RAFT needs go beside the program.
RAFT_LIBRARIES = $(RAFT)/librmm/lib64/librmm.so $(RAFT)/rapids_logger/lib64/librapids_logger.so
$(OUT)/generated-raft: generated/main.cu generated/raft.cu generated/job.cuh
	cp $(RAFT_LIBRARIES) $(OUT)
	$(NVCC) -std=c++20 --extended-lambda --expt-relaxed-constexpr -DFAMILIES=raft_top -DNDEBUG \
	  $(addprefix -I $(RAFT)/,libraft/include/rapids libraft/include librmm/include rapids_logger/include) \
	  $(filter %.cu,$^) -L $(OUT) -lrmm -lrapids_logger -Xlinker -s,-rpath,'$$ORIGIN' -o $@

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
