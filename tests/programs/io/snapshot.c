/* Writes a parallel HDF5 file, and reads it back. */
#include <hdf5.h>

enum {
    COUNT = 50000
};

int main(int argc, char **argv)
{
    static double values[COUNT];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    hsize_t all = (hsize_t)size * COUNT, own = COUNT, first = (hsize_t)rank * COUNT;
    hid_t in_file = H5Screate_simple(1, &all, NULL), in_memory = H5Screate_simple(1, &own, NULL);

    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &own, NULL);
    hid_t file = H5Fcreate("snapshot.dat", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t set =
        H5Dcreate2(file, "u", H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);

    if (H5Dwrite(set, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, values) < 0 ||
        H5Dread(set, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, values) < 0)
        return 1;
    H5Dclose(set);
    H5Fclose(file);
    return MPI_Finalize();
}
