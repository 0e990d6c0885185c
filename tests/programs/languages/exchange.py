"""The same calls as exchange.F90, and an object, which mpi4py receives by a matched probe."""

from array import array

from mpi4py import MPI

rank = MPI.COMM_WORLD.Get_rank()
comm = MPI.COMM_WORLD.Split(0, -rank)
comm.Set_name("dp")
outgoing, incoming = array("i", [10 + rank] * 3), array("i", [0] * 8)
MPI.Request.Waitall([comm.Irecv(incoming), comm.Isend(outgoing, rank, 7)])
total = array("d", [1 + rank] * 2)
comm.Allreduce(MPI.IN_PLACE, total)
comm.Allgather(MPI.IN_PLACE, [outgoing, 1, MPI.INT])
if rank == 0:
    assert MPI.COMM_WORLD.recv() == {"from": 1}
    print(incoming[2], int(total[1]), *outgoing[:2])
else:
    MPI.COMM_WORLD.send({"from": rank}, 0)
