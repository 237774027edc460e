namespace NVMathNet.Sparse;

public static partial class SparseMatrix
{
    /// <summary>A new matrix whose entry (i, j) is A's entry (rows[i], cols[j]). It also permutes.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="rows">Rows of A, in any order. They may repeat.</param>
    /// <param name="cols">Columns of A, likewise.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">
    /// An index is out of range, or the result would have more than 2^31 - 1 entries.
    /// </exception>
    public static unsafe CsrMatrix<T> Submatrix<T>(
        this ISparseMatrix<T> a, ReadOnlySpan<int> rows, ReadOnlySpan<int> cols, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        fixed (int* pinnedRows = rows, pinnedCols = cols)
        {
            (nint rowList, int rowCount) = ((nint)pinnedRows, rows.Length);
            (nint colList, int colCount) = ((nint)pinnedCols, cols.Length);
            return Part(a, stream, (matrix, queue, result) =>
                ashlar_matrix_submatrix(matrix, rowList, rowCount, colList, colCount, queue, result));
        }
    }

    /// <summary>A new matrix with the entries on one side of the diagonal.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">The matrix, which need not be square.</param>
    /// <param name="triangle">The side.</param>
    /// <param name="includeDiagonal">Whether the entries on the diagonal are kept.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static CsrMatrix<T> Triangle<T>(
        this ISparseMatrix<T> a, SparseTriangle triangle, bool includeDiagonal = true, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Part(a, stream, (matrix, queue, result) =>
            ashlar_matrix_triangle(matrix, (int)triangle, includeDiagonal ? 1 : 0, queue, result));

    /// <summary>A new matrix without the small entries. Repeats are summed first, and NaNs are kept.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">The matrix.</param>
    /// <param name="magnitude">The least modulus that is kept.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static CsrMatrix<T> DropBelow<T>(this ISparseMatrix<T> a, double magnitude, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Part(a, stream, (matrix, queue, result) => ashlar_matrix_drop_below(matrix, magnitude, queue, result));

    private static CsrMatrix<T> Part<T>(ISparseMatrix<T> a, CudaStream? stream, Func<nint, nint, nint, int> export)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(result =>
        {
            using Lease matrix = MatrixCore<T>.Lease(a), queue = CudaStream.Lease(stream);
            return export(matrix, queue, result);
        }));
}
