namespace NVMathNet.Sparse;

/// <summary>
/// A sparse matrix stored as a list of entries in any order, where repeats sum. Otherwise it follows the rules of
/// <see cref="CsrMatrix{T}"/>. Its first product makes a sorted copy, which it keeps.
/// </summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public sealed class CooMatrix<T> : ISparseMatrix<T>
    where T : unmanaged, INumberBase<T>
{
    private readonly MatrixCore<T> _core;

    /// <summary>Creates a matrix with one entry for each value.</summary>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="rowIndices">The row of each entry.</param>
    /// <param name="colIndices">The column of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    /// <exception cref="ArgumentException">A size is negative, or a buffer is too short or on another
    /// device.</exception>
    /// <exception cref="NotSupportedException">Matrices cannot hold <typeparamref name="T"/>.</exception>
    public CooMatrix(
        long rows, long cols, DeviceBuffer<int> rowIndices, DeviceBuffer<int> colIndices, DeviceBuffer<T> values)
        : this(rows, cols, rowIndices, colIndices, values!, values?.Length ?? 0)
    {
    }

    /// <summary>Creates a matrix with a stated number of entries, which may be none.</summary>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="rowIndices">The row of each entry.</param>
    /// <param name="colIndices">The column of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    /// <param name="nnz">The number of entries.</param>
    /// <exception cref="ArgumentException">A size is negative, or a buffer is too short or on another
    /// device.</exception>
    /// <exception cref="NotSupportedException">Matrices cannot hold <typeparamref name="T"/>.</exception>
    public CooMatrix(
        long rows,
        long cols,
        DeviceBuffer<int> rowIndices,
        DeviceBuffer<int> colIndices,
        DeviceBuffer<T> values,
        long nnz)
        : this(new MatrixCore<T>(rowIndices, colIndices, values, (first, second, stored, matrix) =>
            ashlar_coo_create(rows, cols, nnz, first, second, stored, matrix)))
    {
    }

    internal CooMatrix(MatrixCore<T> core)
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

    /// <summary>The row of each entry.</summary>
    public DeviceBuffer<int> RowIndices => _core.First;

    /// <summary>The column of each entry.</summary>
    public DeviceBuffer<int> ColIndices => _core.Second;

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
