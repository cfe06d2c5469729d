// Reads PTX as NVIDIA's compiler lays it out: a statement a line.
#pragma once
#include "machine.h"

namespace machine {

struct Module {
    // 78 stands for ISA 7.8, and 60 for sm_60.
    unsigned version = 0, target = 0;
    std::map<std::string, Kernel> kernels;
};

// Throws std::exception on anything that the simulator does not know.
Module parse(const std::string &ptx);

}  // namespace machine
