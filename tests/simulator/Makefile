# Builds the driver, and each module of ptx/ for the host, into OUT. scripts/simulate.sh runs it.

OUT ?= ../../target/simulator/lib64
PTX := ../../ptx

# The fibres know nothing of shadow stacks.
FLAGS := -std=c++20 -O2 -Wall -Wextra -Werror -fPIC -shared -fcf-protection=none \
	-Wl,-z,defs,-Bsymbolic-functions
KERNEL_FLAGS := -Wno-unknown-pragmas -fsanitize=bounds,alignment -fsanitize-undefined-trap-on-error

all: $(OUT)/libcuda.so $(patsubst $(PTX)/%.ptx,$(OUT)/%.so,$(wildcard $(PTX)/*.ptx))

$(OUT)/libcuda.so.1: driver.cpp machine.cpp machine.h Makefile
	mkdir -p $(OUT)
	$(CXX) $(FLAGS) -Wl,-soname,libcuda.so.1 driver.cpp machine.cpp -ldl -o $@

$(OUT)/libcuda.so: | $(OUT)/libcuda.so.1
	ln -sf libcuda.so.1 $@

# A module's PTX gives its source and flags on the first line, and lists its entry points.
$(OUT)/%.so: $(PTX)/%.ptx $(wildcard $(PTX)/*.cu*) language.h machine.h Makefile | $(OUT)/libcuda.so
	sed -n 's/.*\.entry \(\w*\).*/EXPORT(\1)/p' $< | $(CXX) $(FLAGS) $(KERNEL_FLAGS) -include language.h \
		-include $(PTX)/$$(sed -n '1s/.*: //p' $<) -x c++ - -L$(OUT) -lcuda -o $@
