// What the terminal shows of a run's jobs.
#pragma once

#include <string>

#include "sim/job/result.hpp"

namespace mrc::sim {

/// Its answers, and then its collectives in the columns of nccl-tests.
std::string summarize_job(const Job& job, const JobResult& result);

/// Such as "rank 3 (host 12)".
std::string rank_name(const JobResult& result, uint32_t rank);

}  // namespace mrc::sim
