namespace NVMathNet.Sparse;

public static partial class SparseMatrix
{
    /// <summary>Checks the offsets and indices now, as the first use would.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="matrix">The matrix.</param>
    /// <exception cref="ArgumentException">The matrix is malformed. The message names the first offender.</exception>
    public static void Validate<T>(this ISparseMatrix<T> matrix)
        where T : unmanaged, INumberBase<T>
    {
        using Lease self = MatrixCore<T>.Lease(matrix);
        Errors.Check(ashlar_matrix_validate(self));
    }

    /// <summary>A new matrix with an entry for every stored value, sorted, and with repeats summed.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="matrix">A matrix in any format, CSR too.</param>
    public static CsrMatrix<T> ToCsr<T>(this ISparseMatrix<T> matrix)
        where T : unmanaged, INumberBase<T> => new(MatrixCore<T>.Of(matrix).Convert(ASHLAR_FORMAT_CSR));

    /// <summary>A new matrix with the values of a dense one that are not zero, on its device.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="dense">The dense matrix.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static CsrMatrix<T> FromDense<T>(DenseView<T> dense, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(matrix =>
        {
            using Lease values = DenseView<T>.Lease(dense, out AshlarDenseView view), queue = CudaStream.Lease(stream);
            return ashlar_csr_from_dense(view, queue, matrix);
        }));

    /// <summary>Writes all of a matrix, zeros too, to a dense one.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="matrix">The matrix.</param>
    /// <param name="dense">A view with the same sizes. What lies between its columns or rows is kept.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void ToDense<T>(this ISparseMatrix<T> matrix, DenseView<T> dense, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            using Lease self = MatrixCore<T>.Lease(matrix), queue = CudaStream.Lease(stream);
            using Lease values = DenseView<T>.Lease(dense, out AshlarDenseView view);
            return ashlar_matrix_to_dense(self, view, queue);
        });

    /// <summary>Writes the diagonal, with zeros where nothing is stored.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="matrix">The matrix.</param>
    /// <param name="result">Room for as many values as the matrix has rows or columns, whichever are fewer.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void GetDiagonal<T>(this ISparseMatrix<T> matrix, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => GetBlockDiagonal(matrix, 1, result, stream);

    /// <summary>Writes the square blocks that cover the diagonal, one after another, each row by row.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="matrix">The matrix, in blocks of any shape or in none.</param>
    /// <param name="blockDim">The rows and the columns of one block.</param>
    /// <param name="result">Room for the blocks. Where the last reaches past the matrix it holds zeros.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void GetBlockDiagonal<T>(
        this ISparseMatrix<T> matrix, int blockDim, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            using Lease self = MatrixCore<T>.Lease(matrix);
            using Lease blocks = DeviceBuffer<T>.Lease(result);
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_matrix_diagonal(self, blockDim, blocks, queue);
        });
}
