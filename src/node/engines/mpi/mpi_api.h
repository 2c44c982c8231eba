#pragma once

#include "base/shared_library.h"

// What we use of mpi.h, in a form that fits the ABIs of both Open MPI and MPICH.
namespace allclear {

// Open MPI's handles are addresses of exported objects and MPICH's are ints. A register holds either.
using MpiHandle = uintptr_t;
// A buffer's address, or the number that stands for MPI_IN_PLACE.
using MpiBuffer = intptr_t;

inline constexpr Symbol<int(int* argc, char*** argv)> kMpiInit{"MPI_Init"};
inline constexpr Symbol<int()> kMpiFinalize{"MPI_Finalize"};
inline constexpr Symbol<int(int code, char* text, int* length)> kMpiErrorString{"MPI_Error_string"};
inline constexpr Symbol<int()> kMpiQueryCudaSupport{"MPIX_Query_cuda_support"};
inline constexpr Symbol<int(MpiHandle world, MpiHandle handler)> kMpiCommSetErrhandler{
    "MPI_Comm_set_errhandler"};
inline constexpr Symbol<int(MpiHandle world, int* rank)> kMpiCommRank{"MPI_Comm_rank"};
inline constexpr Symbol<int(MpiHandle world, int* ranks)> kMpiCommSize{"MPI_Comm_size"};

inline constexpr Symbol<int(MpiBuffer input, void* output, int count, MpiHandle type, MpiHandle reduction,
                            MpiHandle world)>
    kMpiAllreduce{"MPI_Allreduce"};
inline constexpr Symbol<int(MpiBuffer input, void* output, int count, MpiHandle type, MpiHandle reduction,
                            MpiHandle world)>
    kMpiReduceScatterBlock{"MPI_Reduce_scatter_block"};
inline constexpr Symbol<int(MpiBuffer input, void* output, int count, MpiHandle type, MpiHandle reduction,
                            int root, MpiHandle world)>
    kMpiReduce{"MPI_Reduce"};
inline constexpr Symbol<int(MpiBuffer input, int input_count, MpiHandle input_type, void* output,
                            int output_count, MpiHandle output_type, MpiHandle world)>
    kMpiAllgather{"MPI_Allgather"};
inline constexpr Symbol<int(MpiBuffer input, int input_count, MpiHandle input_type, void* output,
                            int output_count, MpiHandle output_type, MpiHandle world)>
    kMpiAlltoall{"MPI_Alltoall"};
inline constexpr Symbol<int(MpiBuffer input, int input_count, MpiHandle input_type, void* output,
                            int output_count, MpiHandle output_type, int root, MpiHandle world)>
    kMpiGather{"MPI_Gather"};
inline constexpr Symbol<int(const void* input, int input_count, MpiHandle input_type, MpiBuffer output,
                            int output_count, MpiHandle output_type, int root, MpiHandle world)>
    kMpiScatter{"MPI_Scatter"};
inline constexpr Symbol<int(void* buffer, int count, MpiHandle type, int root, MpiHandle world)> kMpiBcast{
    "MPI_Bcast"};
inline constexpr Symbol<int(MpiBuffer input, int input_count, MpiHandle input_type, int to, int input_tag,
                            void* output, int output_count, MpiHandle output_type, int from, int output_tag,
                            MpiHandle world, void* status)>
    kMpiSendrecv{"MPI_Sendrecv"};
inline constexpr Symbol<int(void* buffer, int count, MpiHandle type, int to, int input_tag, int from,
                            int output_tag, MpiHandle world, void* status)>
    kMpiSendrecvReplace{"MPI_Sendrecv_replace"};

}  // namespace allclear
