/* The table of MPI functions. At build time, every function that an mpi.h declares gets a wrapper,
 * unless it is excluded here. One without a row is only timed. Open MPI 4 has the persistent
 * collectives as MPIX_Bcast_init and so on, in mpi-ext.h, and those get wrappers too.
 *
 * A row names a function's leading parameters, and says in terms of shapes.h what they mean. It
 * also serves the function's other forms: ROW_Bcast serves MPI_Ibcast, MPI_Bcast_init and the
 * large-count MPI_Bcast_c. A "class:" line sets the class of the rows below it, and of the
 * functions without a row that it names; a class is what the user can hide. A "kind:" line does the
 * same for their kind and traits in spool/format/meaning.h. The first one for a function holds. */
#ifndef RANKWEAVE_MPI_WRAPPERS_FUNCTIONS_H
#define RANKWEAVE_MPI_WRAPPERS_FUNCTIONS_H

/* clang-format off */

/* exclude: Wtime Wtick Aint_*      Clock reads and arithmetic, cheaper than recording them.
 * exclude: *_c2f *_f2c *f08*       Handle conversions, which the Fortran bindings add by themselves.
 * exclude: *_toint *_fromint       The same, for the standard binary interface.
 * exclude: Initialized Finalized   Libraries look these up to learn whether MPI is there at all.
 * exclude: Get_version Get_library_version Abi_*   mpi4py and others look these up to learn which.
 * exclude: T_*                     The tool interface is for other tools, not the program.
 * exclude: Address Errhandler_create Errhandler_get Errhandler_set              Removed in MPI-3.
 * exclude: Type_extent Type_hindexed Type_hvector Type_lb Type_struct Type_ub   The same.
 */

/* class: other */
/* kind: INIT */
#define ROW_Init()                                    INIT
#define ROW_Init_thread()                             INIT
/* kind: FINALIZE */
#define ROW_Finalize()                                FINALIZE
/* kind: ABORT Abort */
/* kind: OTHER_CALL+MAY_WAIT Buffer_detach Buffer_flush Session_detach_buffer Session_flush_buffer */
/* kind: OTHER_CALL+MAY_WAIT Lookup_name Publish_name Unpublish_name */
#define ROW_Session_init(info, handler, made)         START_SESSION(made)
#define ROW_Session_finalize(session)                 END_SESSION(session)
/* kind: CONTROL */
#define ROW_Pcontrol(level)                           CONTROL(level)

/* class: p2p Pready* Buffer_* */
/* kind: SEND */
#define ROW_Send(buf, n, type, to, tag, comm)         SEND(SEND, BYTES(n, type), to, tag, comm)
#define ROW_Bsend(buf, n, type, to, tag, comm)        SEND(SEND, BYTES(n, type), to, tag, comm)
#define ROW_Ssend(buf, n, type, to, tag, comm)        SEND(SEND, BYTES(n, type), to, tag, comm)
#define ROW_Rsend(buf, n, type, to, tag, comm)        SEND(SEND, BYTES(n, type), to, tag, comm)
#define ROW_Psend_init(buf, parts, n, type, to, tag, comm) \
    SEND(PARTITIONED_SEND, BYTES(n, type) * (parts), to, tag, comm)
/* kind: RECEIVE */
#define ROW_Recv(buf, n, type, from, tag, comm)       RECEIVE(RECEIVE, BYTES(n, type), from, tag, comm)
#define ROW_Precv_init(buf, parts, n, type, from, tag, comm) \
    RECEIVE(PARTITIONED_RECEIVE, BYTES(n, type) * (parts), from, tag, comm)
#define ROW_Mrecv(buf, n, type, message)              COLLECT(BYTES(n, type), message)
/* kind: EXCHANGE */
#define ROW_Sendrecv(sbuf, sn, stype, to, stag, rbuf, rn, rtype, from, rtag, comm) \
    EXCHANGE(BYTES(sn, stype), to, stag, from, rtag, comm)
#define ROW_Sendrecv_replace(buf, n, type, to, stag, from, rtag, comm) \
    EXCHANGE(BYTES(n, type), to, stag, from, rtag, comm)
/* kind: PROBE */
#define ROW_Probe(from, tag, comm)                    PROBE(from, tag, comm, NO_MESSAGE)
#define ROW_Mprobe(from, tag, comm, message)          PROBE(from, tag, comm, message)
/* kind: START */
#define ROW_Start(request)                            TOUCH(RECORD_START, 1, request)
#define ROW_Startall(n, requests)                     TOUCH(RECORD_START, n, requests)
/* kind: OTHER_CALL */
#define ROW_Cancel(request)                           TOUCH(RECORD_CANCEL, 1, request)
#define ROW_Request_free(request)                     TOUCH(RECORD_RELEASE, 1, request)

/* class: wait */
/* kind: WAIT */
#define ROW_Wait(request)                             WAIT(1, request, ALL)
#define ROW_Waitall(n, requests)                      WAIT(n, requests, ALL)
/* kind: WAIT+TAKES_ANY */
#define ROW_Waitany(n, requests, index)               WAIT(n, requests, ANY(index))
#define ROW_Waitsome(n, requests, done, indices)      WAIT(n, requests, SOME(done, indices))

/* class: poll */
/* kind: POLL */
#define ROW_Test(request, flag)                       TEST(POLL_TEST, 1, request, flag, ALL)
#define ROW_Testall(n, requests, flag)                TEST(POLL_TESTALL, n, requests, flag, ALL)
#define ROW_Request_get_status(request, flag)         TEST(POLL_GET_STATUS, 1, &(request), flag, PEEK)
#define ROW_Request_get_status_all(n, requests, flag) TEST(POLL_GET_STATUS_ALL, n, requests, flag, PEEK)
#define ROW_Iprobe(from, tag, comm, flag)             POLL_PROBE(POLL_IPROBE, from, tag, comm, flag, NO_MESSAGE)
#define ROW_Improbe(from, tag, comm, flag, message)   POLL_PROBE(POLL_IMPROBE, from, tag, comm, flag, message)
#define ROW_Win_test(win, flag)                       POLL(POLL_WIN_TEST, flag, win)
#define ROW_Parrived(request, part, flag)             POLL(POLL_PARRIVED, flag, NO_HANDLE)
/* kind: POLL+TAKES_ANY */
#define ROW_Testany(n, requests, index, flag)         TEST(POLL_TESTANY, n, requests, flag, ANY(index))
#define ROW_Testsome(n, requests, done, indices)      TEST(POLL_TESTSOME, n, requests, done, SOME(done, indices))
#define ROW_Request_get_status_any(n, requests, index, flag) \
    TEST(POLL_GET_STATUS_ANY, n, requests, flag, PEEK_ANY(index))
#define ROW_Request_get_status_some(n, requests, done, indices) \
    TEST(POLL_GET_STATUS_SOME, n, requests, done, PEEK_SOME(done, indices))

/* class: collective */
/* kind: BARRIER */
#define ROW_Barrier(comm)                             EVERYONE_WAITS(comm, true, UNKNOWN_BYTES)
/* kind: ALL_TO_ALL */
#define ROW_Allreduce(sbuf, rbuf, n, type, op, comm)  EVERYONE_WAITS(comm, (n) > 0, BYTES(n, type))
#define ROW_Allgather(sbuf, sn, stype, rbuf, rn, rtype, comm) \
    EVERYONE_WAITS(comm, (rn) > 0, IN_PLACE(sbuf) ? BYTES(rn, rtype) : BYTES(sn, stype))
#define ROW_Alltoall(sbuf, sn, stype, rbuf, rn, rtype, comm) \
    EVERYONE_WAITS(comm, (rn) > 0, (IN_PLACE(sbuf) ? BYTES(rn, rtype) : BYTES(sn, stype)) * on->peers)
#define ROW_Reduce_scatter(sbuf, rbuf, ns, type, op, comm) UNROOTED(comm, SUM(ns, on->size, type))
#define ROW_Reduce_scatter_block(sbuf, rbuf, n, type, op, comm) \
    EVERYONE_WAITS(comm, (n) > 0, BYTES(n, type) * on->size)
/* kind: ALL_TO_ALL+SIZES_DIFFER */
#define ROW_Allgatherv(sbuf, sn, stype, rbuf, rns, displs, rtype, comm) \
    UNROOTED(comm, IN_PLACE(sbuf) ? BYTES((rns)[on->rank], rtype) : BYTES(sn, stype))
#define ROW_Alltoallv(sbuf, sns, sdispls, stype, rbuf, rns, rdispls, rtype, comm) \
    UNROOTED(comm, IN_PLACE(sbuf) ? SUM(rns, on->peers, rtype) : SUM(sns, on->peers, stype))
#define ROW_Alltoallw(sbuf, sns, sdispls, stypes, rbuf, rns, rdispls, rtypes, comm) \
    UNROOTED(comm, IN_PLACE(sbuf) ? MIXED_SUM(rns, on->peers, rtypes) : MIXED_SUM(sns, on->peers, stypes))
/* kind: ONE_TO_ALL */
#define ROW_Bcast(buf, n, type, root, comm)           ROOTED(comm, root, BYTES(n, type))
#define ROW_Scatter(sbuf, sn, stype, rbuf, rn, rtype, root, comm) \
    ROOTED(comm, root, IS_ROOT(root) ? BYTES(sn, stype) * on->peers : BYTES(rn, rtype))
/* kind: ONE_TO_ALL+SIZES_DIFFER */
#define ROW_Scatterv(sbuf, sns, displs, stype, rbuf, rn, rtype, root, comm) \
    ROOTED(comm, root, IS_ROOT(root) ? SUM(sns, on->peers, stype) : BYTES(rn, rtype))
/* kind: ALL_TO_ONE */
#define ROW_Reduce(sbuf, rbuf, n, type, op, root, comm) ROOTED(comm, root, BYTES(n, type))
#define ROW_Gather(sbuf, sn, stype, rbuf, rn, rtype, root, comm) \
    ROOTED(comm, root, (root) == MPI_ROOT ? BYTES(rn, rtype) * on->peers : \
                       IN_PLACE(sbuf) ? BYTES(rn, rtype) : BYTES(sn, stype))
/* kind: ALL_TO_ONE+SIZES_DIFFER */
#define ROW_Gatherv(sbuf, sn, stype, rbuf, rns, displs, rtype, root, comm) \
    ROOTED(comm, root, (root) == MPI_ROOT ? SUM(rns, on->peers, rtype) : \
                       IN_PLACE(sbuf) ? BYTES((rns)[on->rank], rtype) : BYTES(sn, stype))
/* kind: SCAN */
#define ROW_Scan(sbuf, rbuf, n, type, op, comm)       UNROOTED(comm, BYTES(n, type))
#define ROW_Exscan(sbuf, rbuf, n, type, op, comm)     UNROOTED(comm, BYTES(n, type))
/* kind: NEIGHBOUR_COLLECTIVE */
#define ROW_Neighbor_allgather(sbuf, sn, stype, rbuf, rn, rtype, comm) \
    NEIGHBOURS(comm, BYTES(out_degree(comm) ? (sn) : 0, stype))
#define ROW_Neighbor_alltoall(sbuf, sn, stype, rbuf, rn, rtype, comm) \
    NEIGHBOURS(comm, BYTES((int64_t)(sn) * out_degree(comm), stype))
/* kind: NEIGHBOUR_COLLECTIVE+SIZES_DIFFER */
#define ROW_Neighbor_allgatherv(sbuf, sn, stype, rbuf, rns, displs, rtype, comm) \
    NEIGHBOURS(comm, BYTES(out_degree(comm) ? (sn) : 0, stype))
#define ROW_Neighbor_alltoallv(sbuf, sns, sdispls, stype, rbuf, rns, rdispls, rtype, comm) \
    NEIGHBOURS(comm, SUM(sns, out_degree(comm), stype))
#define ROW_Neighbor_alltoallw(sbuf, sns, sdispls, stypes, rbuf, rns, rdispls, rtypes, comm) \
    NEIGHBOURS(comm, MIXED_SUM(sns, out_degree(comm), stypes))

/* class: comm Comm_* Group_* Cart* Graph* Dist_graph_* Topo_* Dims_* */
/* kind: CONSTRUCTOR */
#define ROW_Comm_dup(comm, made)                      CONSTRUCT(comm, made, comm_add_duplicate)
#define ROW_Comm_dup_with_info(comm, info, made)      CONSTRUCT(comm, made, comm_add_duplicate)
#define ROW_Comm_create(comm, group, made)            CONSTRUCT(comm, made, comm_add_child)
#define ROW_Comm_split(comm, colour, key, made)       CONSTRUCT(comm, made, comm_add_child)
#define ROW_Comm_split_type(comm, kind, key, info, made) CONSTRUCT(comm, made, comm_add_child)
#define ROW_Intercomm_merge(comm, high, made)         CONSTRUCT(comm, made, comm_add_child)
#define ROW_Cart_create(comm, n, dims, periods, reorder, made) CONSTRUCT(comm, made, comm_add_child)
#define ROW_Cart_sub(comm, dims, made)                CONSTRUCT(comm, made, comm_add_child)
#define ROW_Graph_create(comm, n, index, edges, reorder, made) CONSTRUCT(comm, made, comm_add_child)
#define ROW_Dist_graph_create(comm, n, from, degrees, to, weights, info, reorder, made) \
    CONSTRUCT(comm, made, comm_add_child)
#define ROW_Dist_graph_create_adjacent(comm, in, from, fweights, out, to, tweights, info, reorder, made) \
    CONSTRUCT(comm, made, comm_add_child)
/* kind: OTHER_CALL Comm_iflush_buffer */
#define ROW_Comm_set_name(comm, name)                 RENAME(comm, name)
#define ROW_Group_free(group)                         DESTROY_GROUP(HANDLE_AT(group))
/* kind: OTHER_CALL+MAY_WAIT Comm_set_info Comm_detach_buffer Comm_flush_buffer */
#define ROW_Comm_create_group(comm, group, tag, made) CONNECT(made, (uint64_t)(tag))
#define ROW_Intercomm_create(comm, leader, bridge, other, tag, made) CONNECT(made, (uint64_t)(tag))
#define ROW_Comm_create_from_group(group, tag, info, handler, made) CONNECT(made, hash_add_text(0, tag))
#define ROW_Intercomm_create_from_groups(group, leader, remote, other, tag, info, handler, made) \
    CONNECT(made, hash_add_text(0, tag))
#define ROW_Comm_accept(port, info, root, comm, made) CONNECT(made, 0)
#define ROW_Comm_connect(port, info, root, comm, made) CONNECT(made, 0)
#define ROW_Comm_join(fd, made)                       CONNECT(made, 0)
#define ROW_Comm_spawn(program, argv, n, info, root, comm, made) SPAWN(comm, root, made)
#define ROW_Comm_spawn_multiple(n, programs, argvs, ns, infos, root, comm, made) SPAWN(comm, root, made)
#define ROW_Comm_free(comm)                           DESTROY(HANDLE_AT(comm))
#define ROW_Comm_disconnect(comm)                     DESTROY(HANDLE_AT(comm))

/* class: rma Win_* */
/* kind: WINDOW_CREATE */
#define ROW_Win_create(base, size, unit, info, comm, win) MAKE_WINDOW(comm, win)
#define ROW_Win_allocate(size, unit, info, comm, base, win) MAKE_WINDOW(comm, win)
#define ROW_Win_allocate_shared(size, unit, info, comm, base, win) MAKE_WINDOW(comm, win)
#define ROW_Win_create_dynamic(info, comm, win)       MAKE_WINDOW(comm, win)
/* kind: WINDOW_FREE */
#define ROW_Win_free(win)                             DESTROY_JOINTLY(HANDLE_AT(win))
/* kind: WINDOW_FENCE */
#define ROW_Win_fence(assertion, win)                 FENCE(win)
/* kind: WINDOW_POST */
#define ROW_Win_post(group, assertion, win)           EPOCH(win, group)
/* kind: WINDOW_START */
#define ROW_Win_start(group, assertion, win)          EPOCH(win, group)
/* kind: WINDOW_COMPLETE */
#define ROW_Win_complete(win)                         ON_WINDOW(win)
/* kind: WINDOW_WAIT */
#define ROW_Win_wait(win)                             ON_WINDOW(win)
/* kind: WINDOW_LOCK */
#define ROW_Win_lock(kind, target, assertion, win)    LOCK(win, target, (kind) == MPI_LOCK_EXCLUSIVE)
#define ROW_Win_lock_all(assertion, win)              LOCK(win, MPI_PROC_NULL, false)
/* kind: WINDOW_UNLOCK */
#define ROW_Win_unlock(target, win)                   ONE_SIDED(win, target, UNKNOWN_BYTES)
#define ROW_Win_unlock_all(win)                       ON_WINDOW(win)
/* kind: WINDOW_FLUSH */
#define ROW_Win_flush(target, win)                    ONE_SIDED(win, target, UNKNOWN_BYTES)
#define ROW_Win_flush_local(target, win)              ONE_SIDED(win, target, UNKNOWN_BYTES)
#define ROW_Win_flush_all(win)                        ON_WINDOW(win)
#define ROW_Win_flush_local_all(win)                  ON_WINDOW(win)
/* kind: WINDOW_SYNC */
#define ROW_Win_sync(win)                             ON_WINDOW(win)
/* kind: OTHER_CALL+MAY_WAIT */
#define ROW_Win_set_info(win)                         ON_WINDOW(win)
/* kind: OTHER_CALL */
#define ROW_Win_set_name(win, name)                   RENAME(win, name)
#define ROW_Win_attach(win)                           ON_WINDOW(win)
#define ROW_Win_detach(win)                           ON_WINDOW(win)
#define ROW_Win_shared_query(win)                     ON_WINDOW(win)
#define ROW_Win_get_group(win)                        ON_WINDOW(win)
#define ROW_Win_get_info(win)                         ON_WINDOW(win)
#define ROW_Win_get_name(win)                         ON_WINDOW(win)
#define ROW_Win_get_attr(win)                         ON_WINDOW(win)
#define ROW_Win_set_attr(win)                         ON_WINDOW(win)
#define ROW_Win_delete_attr(win)                      ON_WINDOW(win)
#define ROW_Win_get_errhandler(win)                   ON_WINDOW(win)
#define ROW_Win_set_errhandler(win)                   ON_WINDOW(win)
#define ROW_Win_call_errhandler(win)                  ON_WINDOW(win)
/* kind: WINDOW_PUT */
#define ROW_Put(buf, n, type, target, at, tn, ttype, win) ONE_SIDED(win, target, BYTES(n, type))
/* kind: WINDOW_PUT+IS_NONBLOCKING */
#define ROW_Rput(buf, n, type, target, at, tn, ttype, win) ONE_SIDED(win, target, BYTES(n, type))
/* kind: WINDOW_GET */
#define ROW_Get(buf, n, type, target, at, tn, ttype, win) ONE_SIDED(win, target, BYTES(n, type))
/* kind: WINDOW_GET+IS_NONBLOCKING */
#define ROW_Rget(buf, n, type, target, at, tn, ttype, win) ONE_SIDED(win, target, BYTES(n, type))
/* kind: WINDOW_ACCUMULATE */
#define ROW_Accumulate(buf, n, type, target, at, tn, ttype, op, win) ONE_SIDED(win, target, BYTES(n, type))
#define ROW_Get_accumulate(buf, n, type, result, rn, rtype, target, at, tn, ttype, op, win) \
    ONE_SIDED(win, target, BYTES(rn, rtype))
#define ROW_Fetch_and_op(buf, result, type, target, at, op, win) ONE_SIDED(win, target, BYTES(1, type))
#define ROW_Compare_and_swap(buf, expected, result, type, target, at, win) ONE_SIDED(win, target, BYTES(1, type))
/* kind: WINDOW_ACCUMULATE+IS_NONBLOCKING */
#define ROW_Raccumulate(buf, n, type, target, at, tn, ttype, op, win) ONE_SIDED(win, target, BYTES(n, type))
#define ROW_Rget_accumulate(buf, n, type, result, rn, rtype, target, at, tn, ttype, op, win) \
    ONE_SIDED(win, target, BYTES(rn, rtype))

/* class: io File_* */
/* kind: FILE_OPEN+IS_COLLECTIVE_IO */
#define ROW_File_open(comm, name, mode, info, file)        OPEN_FILE(comm, name, file)
/* kind: FILE_CLOSE+IS_COLLECTIVE_IO */
#define ROW_File_close(file)                               DESTROY_JOINTLY(OF_FILE(HANDLE_AT(file)))
/* kind: FILE_READ */
#define ROW_File_read(file, buf, n, type)                  ON_FILE(file, BYTES(n, type))
#define ROW_File_read_shared(file, buf, n, type)           ON_FILE(file, BYTES(n, type))
#define ROW_File_read_at(file, at, buf, n, type)           ON_FILE(file, BYTES(n, type))
/* kind: FILE_READ+IS_COLLECTIVE_IO */
#define ROW_File_read_all(file, buf, n, type)              JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_read_all_begin(file, buf, n, type)        JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_read_ordered(file, buf, n, type)          JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_read_ordered_begin(file, buf, n, type)    JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_read_at_all(file, at, buf, n, type)       JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_read_at_all_begin(file, at, buf, n, type) JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_read_all_end(file)                        JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_read_ordered_end(file)                    JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_read_at_all_end(file)                     JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
/* kind: FILE_WRITE */
#define ROW_File_write(file, buf, n, type)                 ON_FILE(file, BYTES(n, type))
#define ROW_File_write_shared(file, buf, n, type)          ON_FILE(file, BYTES(n, type))
#define ROW_File_write_at(file, at, buf, n, type)          ON_FILE(file, BYTES(n, type))
/* kind: FILE_WRITE+IS_COLLECTIVE_IO */
#define ROW_File_write_all(file, buf, n, type)             JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_write_all_begin(file, buf, n, type)       JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_write_ordered(file, buf, n, type)         JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_write_ordered_begin(file, buf, n, type)   JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_write_at_all(file, at, buf, n, type)      JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_write_at_all_begin(file, at, buf, n, type) JOINTLY_ON_FILE(file, BYTES(n, type))
#define ROW_File_write_all_end(file)                       JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_write_ordered_end(file)                   JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_write_at_all_end(file)                    JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
/* kind: FILE_OTHER+IS_COLLECTIVE_IO */
#define ROW_File_set_view(file)                            JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_set_size(file)                            JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_set_info(file)                            JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_set_atomicity(file)                       JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_preallocate(file)                         JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_sync(file)                                JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_seek_shared(file)                         JOINTLY_ON_FILE(file, UNKNOWN_BYTES)
/* kind: FILE_OTHER File_* */
#define ROW_File_seek(file)                                ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_view(file)                            ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_size(file)                            ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_info(file)                            ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_atomicity(file)                       ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_amode(file)                           ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_group(file)                           ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_position(file)                        ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_position_shared(file)                 ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_byte_offset(file)                     ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_type_extent(file)                     ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_get_errhandler(file)                      ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_set_errhandler(file)                      ON_FILE(file, UNKNOWN_BYTES)
#define ROW_File_call_errhandler(file)                     ON_FILE(file, UNKNOWN_BYTES)

/* class: type Type_* Pack* Unpack* Get_count Get_elements* Get_address */

/* clang-format on */

#endif
