// What each PTX instruction does, as far as the kernels use it.
#pragma once
#include <optional>

#include "machine.h"

namespace machine {

// The instruction with this opcode, such as `add.f32`, still without operands.
std::optional<Instruction> instruction(const std::string &opcode);

}  // namespace machine
