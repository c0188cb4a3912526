// The data movers' side of the Metalium API. Each call forwards to the model.
#ifndef TILEROW_CLI_CHECK_STAND_IN_DATAFLOW_H
#define TILEROW_CLI_CHECK_STAND_IN_DATAFLOW_H

#include "common.h"

namespace metalium {

// The two words that fake_ttnn.py gives for a tensor.
template <typename Arguments, uint32_t offset> struct AccessorArgs {
    static_assert((Arguments::template at<offset>() & ~2U) == 0,
                  "no tensor's compile-time arguments start here");
    static constexpr uint32_t get_aligned_page_size() {
        return Arguments::template at<offset + 1>();
    }
    static constexpr uint32_t next_compile_time_args_offset() {
        return offset + 2;
    }
};

namespace dataflow {

using namespace common;

class TensorAccessor {
  public:
    template <typename Args>
    TensorAccessor(const Args &, uint32_t address)
        : model_address(find_tensor(address, Args::get_aligned_page_size())) {
    }

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0) const {
        return model_get_noc_addr(core, model_address, page) + offset;
    }

  private:
    uint32_t model_address;
};

inline uint32_t get_write_ptr(uint32_t cb) {
    return model_get_write_ptr(core, cb);
}
inline uint32_t get_read_ptr(uint32_t cb) {
    return model_get_read_ptr(core, cb);
}

inline void noc_async_read(uint64_t from, uint32_t to, uint32_t bytes) {
    model_noc_async_read(core, from, to, bytes);
}

inline void noc_async_write(uint32_t from, uint64_t to, uint32_t bytes) {
    model_noc_async_write(core, from, to, bytes);
}

inline void noc_async_read_barrier() {
    model_noc_async_read_barrier(core);
}
inline void noc_async_write_barrier() {
    model_noc_async_write_barrier(core);
}

} // namespace dataflow
} // namespace metalium

#endif
