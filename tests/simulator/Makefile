# Builds the simulator into OUT. scripts/simulate.sh runs this.

OUT ?= ../../target/simulator/lib64
OBJECTS := $(patsubst %.cpp,$(OUT)/%.o,$(wildcard *.cpp))

# Native code gets a hardware fma. Without contraction, every other instruction rounds as PTX says.
FLAGS := -std=c++20 -O3 -march=native -ffp-contract=off -fno-math-errno -fno-trapping-math \
	-Wall -Wextra -Werror -fPIC

$(OUT)/libcuda.so.1: $(OBJECTS)
	$(CXX) -shared -Wl,-z,defs,-Bsymbolic,-soname,libcuda.so.1 $^ -o $@

$(OUT)/%.o: %.cpp $(wildcard *.h) Makefile
	mkdir -p $(OUT)
	$(CXX) $(FLAGS) -c $< -o $@
