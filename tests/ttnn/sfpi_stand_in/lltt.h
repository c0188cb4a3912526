// Stands in for SFPI's header for the replay buffer. It only declares, since nothing is linked.
#pragma once

namespace lltt {

enum ExecBool : bool { NoExec, Exec };

template <ExecBool = NoExec> void record(unsigned start, unsigned length);
void replay(unsigned start, unsigned length);
constexpr unsigned replay_insn(unsigned, unsigned) {
    return 0;
}

} // namespace lltt
