namespace NVMathNet.Sparse;

/// <summary>
/// A sparse matrix stored column by column. It follows the rules of <see cref="CsrMatrix{T}"/>.
/// </summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public sealed class CscMatrix<T> : ISparseMatrix<T>
    where T : unmanaged, INumberBase<T>
{
    private readonly MatrixCore<T> _core;

    /// <summary>Creates a matrix on buffers that may be longer than needed.</summary>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="colOffsets">Where each column starts among the entries, and then their number.</param>
    /// <param name="rowIndices">The row of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    /// <param name="nnz">The number of entries; null for the length of <paramref name="values"/>.</param>
    /// <exception cref="ArgumentException">A size is negative, or a buffer is too short or on another
    /// device.</exception>
    /// <exception cref="NotSupportedException">Matrices cannot hold <typeparamref name="T"/>.</exception>
    public CscMatrix(
        long rows,
        long cols,
        DeviceBuffer<int> colOffsets,
        DeviceBuffer<int> rowIndices,
        DeviceBuffer<T> values,
        long? nnz = null)
        : this(new MatrixCore<T>(colOffsets, rowIndices, values, (first, second, stored, matrix) =>
            ashlar_csc_create(rows, cols, nnz ?? values.Length, first, second, stored, matrix)))
    {
    }

    internal CscMatrix(MatrixCore<T> core)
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

    /// <summary>Where each column starts among the entries, and then their number.</summary>
    public DeviceBuffer<int> ColOffsets => _core.First;

    /// <summary>The row of each entry.</summary>
    public DeviceBuffer<int> RowIndices => _core.Second;

    /// <summary>The value of each entry.</summary>
    public DeviceBuffer<T> Values => _core.Values;

    /// <inheritdoc/>
    public CudaDevice Device => _core.Device;

    MatrixCore<T> ISparseMatrix<T>.Core => _core;

    /// <summary>A new matrix with the same entries, row by row, and repeats summed.</summary>
    public CsrMatrix<T> ToCsr() => new(_core.Convert(ASHLAR_FORMAT_CSR));

    /// <summary>Disposes the matrix and its three buffers. Plans made from it keep working.</summary>
    public void Dispose() => _core.Dispose();
}
