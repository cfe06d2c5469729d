#include "ptx.h"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "instructions.h"

namespace machine {
namespace {

using Words = std::vector<std::string>;

// A line's words, without its punctuation or comment. `[%rd1+8]` gives `%rd1+8`.
Words words_of(std::string line) {
    line.resize(std::min(line.size(), line.find("//")));
    std::ranges::replace_if(line, [](char c) { return strchr(",;|(){}[]", c) != nullptr; }, ' ');
    std::istringstream stream(line);
    Words words;
    for (std::string word; stream >> word;) words.push_back(word);
    return words;
}

class Parser {
    Module module;
    Kernel *kernel = nullptr;
    // Shared arrays: the module's, and then the kernel's own.
    std::vector<std::pair<std::string, size_t>> arrays;
    size_t module_arrays = 0;
    std::map<std::string, unsigned> registers, labels;
    std::vector<std::pair<size_t, std::string>> branches;

    uint64_t starting_value(const std::string &name) const {
        if (name[0] == '%') return POISON;
        if (name.starts_with("0f") || name.starts_with("0d")) return std::stoull(name.substr(2), nullptr, 16);
        if (isdigit(name[0]) || name[0] == '-') return std::stoull(name, nullptr, 0);
        for (size_t array = 0; array < arrays.size(); array++)
            if (arrays[array].first == name) return (array + 1) * SHARED_SPACING;
        throw std::runtime_error("the operand " + name + " is not simulated");
    }

    unsigned add_register(const std::string &name, uint64_t value) {
        kernel->registers.push_back(Register::of(value));
        return registers[name] = kernel->registers.size() - 1;
    }

    unsigned register_of(const std::string &name) {
        if (const auto found = registers.find(name); found != registers.end()) return found->second;
        if (name[0] == '%' && !isdigit(name.back())) throw std::runtime_error(name + " is not simulated");
        return add_register(name, starting_value(name));
    }

    void begin_kernel(const std::string &name) {
        kernel = &module.kernels[name];
        kernel->name = name;
        module_arrays = arrays.size();
        for (const char *special : {"%tid.x", "%ctaid.x", "%nctaid.x"}) add_register(special, 0);
    }

    void end_kernel() {
        for (const auto &[branch, label] : branches) kernel->code[branch].offset = labels.at(label);
        for (const auto &array : arrays) kernel->shared_arrays.push_back(array.second);
        arrays.resize(module_arrays);
        registers.clear();
        labels.clear();
        branches.clear();
    }

    void directive(const Words &words) {
        const std::string &name = words[0];
        if (name == ".version") module.version = std::stod(words[1]) * 10 + 0.5;
        if (name == ".target") module.target = std::stoul(words[1].substr(strlen("sm_")));
        if (name == ".visible") begin_kernel(words.at(2));
        if (name == ".shared") arrays.emplace_back(words.at(4), std::stoul(words.at(5)));
        if (name == ".param") {
            kernel->parameters.push_back(std::stoul(words.at(1).substr(2)) / 8);
            add_register(words.at(2), 0);
        }
    }

    void statement(Words words, const std::string &line, unsigned number) {
        std::string guard;
        if (words[0][0] == '@') {
            guard = words[0].substr(1);
            words.erase(words.begin());
        }
        if (words[0] == "mov.b64" && words.size() == 4)
            words[0] = line.find('{') < line.find('%') ? "unpack" : "pack";
        auto is = instruction(words[0]);
        if (!is) throw std::runtime_error("the instruction " + words[0] + " is not simulated");
        is->line = number;
        if (!guard.empty()) {
            is->runs_if = guard[0] != '!';
            is->guard = register_of(guard.substr(!is->runs_if));
        }
        for (size_t at = 1; at < words.size(); at++) {
            const size_t plus = words[at].find('+');
            if (plus != std::string::npos) is->offset = std::stoll(words[at].substr(plus + 1));
            if (is->kind == Instruction::BRANCH) branches.emplace_back(kernel->code.size(), words[at]);
            else is->operands.at(at - 1) = register_of(words[at].substr(0, plus));
        }
        kernel->code.push_back(*is);
    }

public:
    Module parse(const std::string &ptx) {
        std::istringstream lines(ptx);
        std::string line;
        for (unsigned number = 1; std::getline(lines, line); number++) {
            const Words words = words_of(line);
            if (line == "}") end_kernel();
            else if (words.empty()) continue;
            else if (words[0][0] == '.') directive(words);
            else if (words[0].back() == ':') labels[words[0].substr(0, words[0].size() - 1)] = kernel->code.size();
            else statement(words, line, number);
        }
        return std::move(module);
    }
};

}  // namespace

Module parse(const std::string &ptx) { return Parser().parse(ptx); }

}  // namespace machine
