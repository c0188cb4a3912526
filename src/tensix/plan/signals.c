// The calls by which one core's writer reaches another's.
#include "tensix/plan/mover.h"

quantity semaphore_address(struct builder *builder, int semaphore) {
    static const char *const names[SEMAPHORE_COUNT] = {"arrived", "gathered", "asked", "sent"};
    return build_result(builder, names[semaphore], CALL(CALL_GET_SEMAPHORE, NUMBER(semaphore)));
}

quantity core_address(struct builder *builder, const char *name, quantity x, quantity y,
                      quantity address) {
    return build_result(builder, name, CALL(CALL_GET_CORE_ADDR, x, y, address));
}

quantity read_link(struct builder *builder, const char *name, quantity index) {
    return build_result(builder, name, CALL(CALL_GET_LINK, index));
}

void send_signal(struct builder *builder, quantity x, quantity y, int semaphore) {
    const quantity own = semaphore_address(builder, semaphore);
    const quantity remote = core_address(builder, "signal", x, y, own);
    CALL(CALL_SEMAPHORE_INC, remote, NUMBER(1));
    CALL(CALL_ATOMIC_BARRIER, NULL);
}

// No core signals again before it has heard from this one, so clearing the count loses nothing.
void await_signals(struct builder *builder, int semaphore, quantity count) {
    const quantity address = semaphore_address(builder, semaphore);
    CALL(CALL_SEMAPHORE_WAIT, address, count);
    CALL(CALL_SEMAPHORE_SET, address, NUMBER(0));
}
