#include "program.hpp"

namespace ttnn::tilerow::row_op_plan {

namespace {

constexpr uint32_t semaphore_count = 4;
constexpr uint32_t interleaved_in_l1 = 0;  // the first word of a tensor accessor's arguments

std::vector<Core> cores_of(const Group& group) {
    std::vector<Core> cores;
    cores.reserve(group.shares.size());
    for (const Share& share : group.shares) {
        cores.push_back(share.core);
    }
    return cores;
}

Region region_of(const Buffer& owner, const Group& group, const std::vector<Rectangle>& cores) {
    Region region{static_cast<uint32_t>(bytes_of(owner)), cores, {}};
    for (const Buffer& each : group.buffers) {
        if (each.name == owner.name || each.shares == owner.name) {
            region.buffers.push_back(each);
        }
    }
    return region;
}

// Those that other cores write to come first, so that they have the same address in every group.
std::vector<Region> list_regions(
    const Call& call, const std::vector<Group>& groups, const std::vector<Rectangle>& all) {
    std::vector<Region> regions;
    for (const Buffer& each : groups.front().buffers) {
        if (each.is_shared && each.shares.empty()) {
            regions.push_back(region_of(each, groups.front(), all));
        }
    }
    for (const Group& group : groups) {
        const std::vector<Rectangle> cores = rectangles_of(cores_of(group));
        for (const Buffer& each : group.buffers) {
            if (!each.is_shared && each.shares.empty() && !is_shard(call, each)) {
                regions.push_back(region_of(each, group, cores));
            }
        }
    }
    for (const Buffer& each : groups.front().buffers) {
        if (is_shard(call, each)) {
            regions.push_back({static_cast<uint32_t>(bytes_of(each)), all, {each}, each.tensor});
        }
    }
    return regions;
}

CoreFacts facts_of_share(const Call& call, const Split& split, const Share& share, const DeviceFacts& device) {
    const Core leader = device.on_noc(share.leader);
    const Core parent = share.parent ? device.on_noc(*share.parent) : Core{};
    return {
        .row_count = call.rows,
        .height = call.height,
        .first_tile_row = share.first_tile_row,
        .tile_row_count = share.tile_row_count,
        .part = share.part,
        .part_start = share.part * split.part_tiles,
        .leader_x = leader.x,
        .leader_y = leader.y,
        .rectangles = static_cast<uint32_t>(share.multicasts.size()),
        .parent_x = parent.x,
        .parent_y = parent.y,
        .children = static_cast<uint32_t>(share.children.size()),
    };
}

// The writer's last run-time arguments.
std::vector<uint32_t> links_of(const Share& share, const DeviceFacts& device) {
    std::vector<uint32_t> words;
    for (const auto& [cores, receivers] : share.multicasts) {
        const Core first = device.on_noc(cores.first);
        const Core last = device.on_noc(cores.last);
        words.insert(words.end(), {first.x, first.y, last.x, last.y, receivers});
    }
    for (const Core& each : share.children) {
        const Core child = device.on_noc(each);
        words.insert(words.end(), {child.x, child.y});
    }
    return words;
}

// A kernel never uses a shard's accessor, so that gets the fewest words that it can have.
std::vector<uint32_t> accessor_args(const Call& call, size_t operand, const DeviceFacts& device) {
    const std::optional<Form>& form = call.forms[operand];
    if (!form) {
        return {};
    }
    if (form->storage == Storage::SHARDS) {
        return {interleaved_in_l1, tile_bytes(form->type)};
    }
    return device.accessor_args(operand);
}

Kernel describe_kernel(const Call& call, const Split& split, const Group& group, Role role, const DeviceFacts& device) {
    const RuntimeArgs& wanted = variant_for(call).runtime_args.at(static_cast<size_t>(role));
    Kernel kernel{role, rectangles_of(cores_of(group)), group.compile_time_args, wanted.operands, {}, {}};
    for (const size_t operand : wanted.operands) {
        const std::vector<uint32_t> words = accessor_args(call, operand, device);
        kernel.compile_time_args.insert(kernel.compile_time_args.end(), words.begin(), words.end());
    }
    for (const Share& share : group.shares) {
        const CoreFacts facts = facts_of_share(call, split, share, device);
        CoreArgs args{share.core, {}, role == Role::WRITER ? links_of(share, device) : std::vector<uint32_t>{}};
        for (const auto member : wanted.facts) {
            args.before.push_back(facts.*member);
        }
        kernel.runtime_args.push_back(std::move(args));
    }
    if (role == Role::COMPUTE && arithmetic_for(call) == Type::FLOAT32) {
        for (const Buffer& each : group.buffers) {
            if (each.type == Type::FLOAT32) {
                kernel.unpacked_to_dest.push_back(each.index);
            }
        }
    }
    return kernel;
}

}  // namespace

Program describe_program(const Call& call, const Split& split, const DeviceFacts& device) {
    const std::vector<Group> groups = deal(call, split);
    Program program;
    program.is_f32 = arithmetic_for(call) == Type::FLOAT32;
    program.full_sync = variant_for(call).full_sync;
    program.defines = {{"DATA_IS_F32", program.is_f32 ? "1" : "0"}, {"DATA_IS_TILED", call.is_tiled ? "1" : "0"}};
    program.semaphores = count_parts(call, split) > 1 || has_column_sums() ? semaphore_count : 0;
    std::vector<Core> all;
    for (const Group& group : groups) {
        const std::vector<Core> cores = cores_of(group);
        all.insert(all.end(), cores.begin(), cores.end());
        for (const Role role : roles) {
            program.kernels.push_back(describe_kernel(call, split, group, role, device));
        }
    }
    program.cores = rectangles_of(all);
    program.regions = list_regions(call, groups, program.cores);
    return program;
}

}  // namespace ttnn::tilerow::row_op_plan
