// Has the race, and then calls on Metalium's own SFPU functions, which plans no longer use.
#include "api/compute/bcast.h"
#include "api/compute/compute_kernel_api.h"
#include "api/compute/eltwise_binary_sfpu.h"
#include "api/compute/eltwise_unary/binop_with_scalar.h"
#include "api/compute/eltwise_unary/fill.h"
#include "api/compute/eltwise_unary/rsqrt.h"
#include "api/compute/eltwise_unary/where.h"

void kernel_main() {
    constexpr uint32_t cb_x = 0;
    constexpr uint32_t cb_mean = 1;
    compute_kernel_hw_startup(cb_mean, cb_mean, cb_x);
    cb_wait_front(cb_x, 1);
    cb_wait_front(cb_mean, 1);
    tile_regs_acquire();
    unary_bcast_init<BroadcastType::COL>(cb_mean);
    unary_bcast<BroadcastType::COL>(cb_mean, 0, 0);
    unary_bcast_uninit<BroadcastType::COL>(cb_mean);
    reconfig_data_format(cb_x, cb_x);
    add_bcast_rows_init(cb_x, cb_x);
    add_tiles_bcast_rows(cb_x, cb_x, 0, 0, 1);

    fill_tile_init();
    fill_tile_bitcast(2, 0);
    where_tile_init();
    where_tile<DataFormat::Float32>(0, 1, 2, 1);
    sfpu_reduce_init<PoolType::SUM, DataFormat::Float32>();
    sfpu_reduce<PoolType::SUM, DataFormat::Float32, ReduceDim::REDUCE_ROW>(1);
    binop_with_scalar_tile_init();
    mul_unary_tile(1, 0);
    rsqrt_tile_init();
    rsqrt_tile(1);
    sub_binary_tile_init();
    sub_binary_tile(1, 0, 0);
}
