KDSL ?= kdsl

norms: main.cu norm2.cu
	nvcc $(NVCCFLAGS) main.cu -o $@

norm2.cu: ../norm2.kdsl
	$(KDSL) compile $< --target cuda -o $@
