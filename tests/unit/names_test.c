#include "support/check.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

static const struct {
    const char *name, *category, *in_own_trace;
} cases[] = {
    {"MPI_Init_thread", "mpi", "mpi init"},
    {"MPI_Abort", "mpi", "mpi abort"},
    {"MPI_Issend_c", "mpi", "mpi send nonblocking"},
    {"MPI_Ssend_init", "mpi", "mpi send persistent"},
    {"MPI_Precv_init", "mpi", "mpi receive persistent"},
    {"MPI_Imrecv", "mpi", "mpi receive nonblocking"},
    {"MPI_Isendrecv_replace", "mpi", "mpi exchange nonblocking"},
    {"MPI_Iprobe", "mpi", "mpi poll"},
    {"MPI_Waitsome", "mpi", "mpi wait takes_any"},
    {"MPI_Ialltoallv", "mpi", "mpi all_to_all nonblocking sizes_differ"},
    {"MPIX_Allreduce_init", "mpi", "mpi all_to_all persistent"},
    {"MPI_Gatherv_init_c", "mpi", "mpi all_to_one persistent sizes_differ"},
    {"MPI_Ineighbor_allgather", "mpi", "mpi neighbour_collective nonblocking"},
    {"MPI_Comm_idup", "mpi", "mpi constructor nonblocking"},
    {"MPI_Win_lock_all", "mpi", "mpi window_lock"},
    {"MPI_File_iwrite_at_all", "mpi", "mpi file_write nonblocking collective_io"},
    {"MPI_File_set_view", "mpi", "mpi file_other collective_io"},
    {"MPI_File_read_all_end", "mpi", "mpi file_read collective_io"},
    {"MPI_File_delete", "mpi", "mpi file_other"},
    {"MPI_Win_sync", "mpi", "mpi window_sync"},
    {"MPI_Pcontrol", "mpi", "mpi control"},
    {"MPI_Comm_free", "mpi", "mpi other_call may_wait"},
    {"MPI_Intercomm_create", "mpi", "mpi other_call may_wait"},
    {"MPI_Buffer_detach_c", "mpi", "mpi other_call may_wait"},
    {"MPI_Comm_iflush_buffer", "mpi", "mpi other_call"},
    {"MPI_Comm_set_name", "mpi", "mpi other_call"},
    {"MPI_Info_get", "mpi", "mpi other_call"},
    {"MPI_Session_init", "mpi", "mpi other_call may_wait"},
    {"MPI_", "mpi", "mpi other_call"},
    {"MPI_Send", "span", "span"},
    {"halo exchange", "mpi", "span"},
    {"ncclBroadcast", "nccl", "nccl one_to_all"},
    {"ncclRecv", "nccl", "nccl receive"},
    {"clock sync", "rankweave", "own_work"},
    {"solve", "rankweave", "span"},
    {"gemm", "Kernel", "kernel"},
    {"void vllm::Cross_Device_Reduce_1stage", "kernel", "communication_kernel"},
    {"triton_red_fused__to_copy_add_all_reduce_mean_0", "kernel", "kernel"},
    {"triton_poi_fused_all_gather_into_tensor_cat_12", "kernel", "kernel"},
    {"triton_tem_fused_mm_reduce_scatter_tensor_3", "kernel", "kernel"},
    {"triton_per_fused_all_to_all_single_sum_1.kd", "kernel", "kernel"},
    {"triton_one_shot_all_reduce_kernel", "kernel", "communication_kernel"},
    {"triton_allreduce_fused_rmsnorm", "kernel", "communication_kernel"},
    {"step[DECODE bs=32]", "user_annotation", "step"},
    {"step[DECODE bs=32]", "gpu_user_annotation", "gpu_annotation"},
    {"step[3]", "span", "span"},
    {"execute_context_1(888)_generation_0(0)", "user_annotation", "step"},
    {"execute_model", "user_annotation", "span"},
    {"Memcpy HtoD", "gpu_memcpy", "gpu_copy"},
    {"cudaLaunchKernel", "cuda_runtime", "launch"},
    {"ProfilerStep#3", "user_annotation", "profiler_step"},
    {"ProfilerStep#3", "gpu_user_annotation", "gpu_annotation"},
};

int main(void)
{
    char text[MEANING_TEXT_SIZE];
    struct meaning read;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct meaning meaning = meaning_in_own_trace(cases[i].name, cases[i].category);

        CHECK_STR(meaning_text(meaning, text), cases[i].in_own_trace);
        CHECK(meaning_parse(text, &read) && meaning_packed(read) == meaning_packed(meaning));
        CHECK_EQ(meaning_by_convention(cases[i].name, cases[i].category).library, NO_LIBRARY);
    }
    /* The words of a later release. */
    CHECK(meaning_parse("torch new_kind nonblocking new_trait", &read));
    CHECK_STR(meaning_text(read, text), "torch other_call nonblocking");
    CHECK(!meaning_parse("new_kind", &read));
    return check_result();
}
