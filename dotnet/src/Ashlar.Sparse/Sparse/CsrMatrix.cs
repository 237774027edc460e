namespace NVMathNet.Sparse;

/// <summary>
/// A sparse matrix stored row by row. It follows the rules of <see cref="BsrMatrix{T}"/>, and may have no rows
/// or no columns.
/// </summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public sealed class CsrMatrix<T> : ISparseMatrix<T>
    where T : unmanaged, INumberBase<T>
{
    private readonly MatrixCore<T> _core;

    /// <summary>Creates a matrix on buffers that may be longer than needed.</summary>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="rowOffsets">Where each row starts among the entries, and then their number.</param>
    /// <param name="colIndices">The column of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    /// <param name="nnz">The number of entries; null for the length of <paramref name="values"/>.</param>
    /// <exception cref="ArgumentException">A size is negative, or a buffer is too short or on another
    /// device.</exception>
    /// <exception cref="NotSupportedException">Matrices cannot hold <typeparamref name="T"/>.</exception>
    public CsrMatrix(
        long rows,
        long cols,
        DeviceBuffer<int> rowOffsets,
        DeviceBuffer<int> colIndices,
        DeviceBuffer<T> values,
        long? nnz = null)
        : this(new MatrixCore<T>(rowOffsets, colIndices, values, (offsets, columns, stored, matrix) =>
            ashlar_csr_create(rows, cols, nnz ?? values.Length, offsets, columns, stored, matrix)))
    {
    }

    internal CsrMatrix(MatrixCore<T> core)
    {
        _core = core;
        Rows = core.Get(ASHLAR_MATRIX_ROWS);
        Cols = core.Get(ASHLAR_MATRIX_COLS);
        NNZ = core.Get(ASHLAR_MATRIX_NNZ);
    }

    /// <inheritdoc/>
    public long Rows { get; }

    /// <inheritdoc/>
    public long Cols { get; }

    /// <summary>The number of stored entries.</summary>
    public long NNZ { get; }

    /// <summary>Where each row starts among the entries, and then their number.</summary>
    public DeviceBuffer<int> RowOffsets => _core.First;

    /// <summary>The column of each entry.</summary>
    public DeviceBuffer<int> ColIndices => _core.Second;

    /// <summary>The value of each entry.</summary>
    public DeviceBuffer<T> Values => _core.Values;

    /// <inheritdoc/>
    public CudaDevice Device => _core.Device;

    MatrixCore<T> ISparseMatrix<T>.Core => _core;

    /// <summary>A new matrix that is the transpose, not conjugated.</summary>
    public CsrMatrix<T> Transpose() => new(_core.Derive(ashlar_matrix_transpose));

    /// <summary>A new matrix with the same entries, column by column.</summary>
    public CscMatrix<T> ToCsc() => new(_core.Convert(ASHLAR_FORMAT_CSC));

    /// <summary>A new matrix that lists the same entries, by row and then column.</summary>
    public CooMatrix<T> ToCoo() => new(_core.Convert(ASHLAR_FORMAT_COO));

    /// <summary>A new matrix of dense blocks, padded with zeros up to whole blocks.</summary>
    /// <param name="rowBlockDim">The rows of one block.</param>
    /// <param name="colBlockDim">The columns of one block.</param>
    /// <param name="columnMajorBlocks">Whether a block is laid out column by column.</param>
    public BsrMatrix<T> ToBsr(int rowBlockDim, int colBlockDim, bool columnMajorBlocks = false) => new(_core.Derive(
        (matrix, result) =>
            ashlar_matrix_to_bsr(matrix, rowBlockDim, colBlockDim, BsrMatrix<T>.Order(columnMajorBlocks), result)));

    /// <summary>The block that stores this matrix in the fewest bytes; 1x1 if none helps.</summary>
    public unsafe (int Rows, int Cols) SuggestBlockSize()
    {
        using Lease self = _core.Lease();
        long rows, cols;
        Errors.Check(ashlar_matrix_suggest_block_size(self, (nint)(&rows), (nint)(&cols)));
        return ((int)rows, (int)cols);
    }

    /// <summary>Disposes the matrix and its three buffers. Plans made from it keep working.</summary>
    public void Dispose() => _core.Dispose();
}
