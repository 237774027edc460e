namespace NVMathNet.Sparse;

/// <summary>
/// A sparse matrix of dense blocks, all of one shape, square or not. It owns its three buffers, whose
/// contents may be rewritten between calls. Constructors check sizes; the first use checks contents. Indices
/// start at 0, columns may be unsorted, and repeated blocks sum.
/// </summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public sealed class BsrMatrix<T> : ISparseMatrix<T>
    where T : unmanaged, INumberBase<T>
{
    private readonly MatrixCore<T> _core;

    /// <summary>Creates a matrix with one stored block for each column index.</summary>
    /// <param name="blockRows">The number of block rows.</param>
    /// <param name="blockCols">The number of block columns.</param>
    /// <param name="rowBlockDim">The rows of one block.</param>
    /// <param name="colBlockDim">The columns of one block.</param>
    /// <param name="rowOffsets">Where each block row starts among the stored blocks, and then their number.</param>
    /// <param name="colIndices">The block column of each stored block.</param>
    /// <param name="values">The values, block after block.</param>
    /// <param name="columnMajorBlocks">Whether a block is laid out column by column.</param>
    /// <exception cref="ArgumentException">A size is not positive, or a buffer is too short or on another
    /// device.</exception>
    /// <exception cref="NotSupportedException">Matrices cannot hold <typeparamref name="T"/>.</exception>
    public BsrMatrix(
        long blockRows, long blockCols, int rowBlockDim, int colBlockDim,
        DeviceBuffer<int> rowOffsets,
        DeviceBuffer<int> colIndices,
        DeviceBuffer<T> values,
        bool columnMajorBlocks = false)
        : this(
            blockRows,
            blockCols,
            rowBlockDim,
            colBlockDim,
            rowOffsets,
            colIndices,
            values,
            colIndices?.Length ?? 0,
            columnMajorBlocks)
    {
    }

    /// <summary>Creates a matrix with a stated number of stored blocks, which may be none.</summary>
    /// <param name="blockRows">The number of block rows.</param>
    /// <param name="blockCols">The number of block columns.</param>
    /// <param name="rowBlockDim">The rows of one block.</param>
    /// <param name="colBlockDim">The columns of one block.</param>
    /// <param name="rowOffsets">Where each block row starts among the stored blocks, and then their number.</param>
    /// <param name="colIndices">The block column of each stored block.</param>
    /// <param name="values">The values, block after block.</param>
    /// <param name="blockNnz">The number of stored blocks.</param>
    /// <param name="columnMajorBlocks">Whether a block is laid out column by column.</param>
    /// <exception cref="ArgumentException">A size is not positive, or a buffer is too short or on another
    /// device.</exception>
    /// <exception cref="NotSupportedException">Matrices cannot hold <typeparamref name="T"/>.</exception>
    public BsrMatrix(
        long blockRows, long blockCols, int rowBlockDim, int colBlockDim,
        DeviceBuffer<int> rowOffsets,
        DeviceBuffer<int> colIndices,
        DeviceBuffer<T> values,
        long blockNnz,
        bool columnMajorBlocks = false)
        : this(new MatrixCore<T>(
            rowOffsets,
            colIndices,
            values,
            (offsets, columns, stored, matrix) => ashlar_bsr_create(
                Shape(blockRows, blockCols, rowBlockDim, colBlockDim, columnMajorBlocks),
                blockNnz,
                offsets,
                columns,
                stored,
                matrix)))
    {
    }

    internal BsrMatrix(MatrixCore<T> core)
    {
        _core = core;
        Rows = core.Get(ASHLAR_MATRIX_ROWS);
        Cols = core.Get(ASHLAR_MATRIX_COLS);
        BlockRows = core.Get(ASHLAR_MATRIX_BLOCK_ROWS);
        BlockCols = core.Get(ASHLAR_MATRIX_BLOCK_COLS);
        RowBlockDim = (int)core.Get(ASHLAR_MATRIX_ROW_BLOCK_DIM);
        ColBlockDim = (int)core.Get(ASHLAR_MATRIX_COL_BLOCK_DIM);
        BlockNNZ = core.Get(ASHLAR_MATRIX_BLOCK_NNZ);
        ColumnMajorBlocks = core.Get(ASHLAR_MATRIX_BLOCK_ORDER) == ASHLAR_COLUMN_MAJOR;
    }

    /// <summary>The number of block rows.</summary>
    public long BlockRows { get; }

    /// <summary>The number of block columns.</summary>
    public long BlockCols { get; }

    /// <summary>The number of stored blocks.</summary>
    public long BlockNNZ { get; }

    /// <inheritdoc/>
    public long Rows { get; }

    /// <inheritdoc/>
    public long Cols { get; }

    /// <summary>The rows of one block.</summary>
    public int RowBlockDim { get; }

    /// <summary>The columns of one block.</summary>
    public int ColBlockDim { get; }

    /// <summary>Whether a block is laid out column by column.</summary>
    public bool ColumnMajorBlocks { get; }

    /// <summary>Where each block row starts among the stored blocks, and then their number.</summary>
    public DeviceBuffer<int> RowOffsets => _core.First;

    /// <summary>The block column of each stored block.</summary>
    public DeviceBuffer<int> ColIndices => _core.Second;

    /// <summary>The values, block after block.</summary>
    public DeviceBuffer<T> Values => _core.Values;

    /// <inheritdoc/>
    public CudaDevice Device => _core.Device;

    MatrixCore<T> ISparseMatrix<T>.Core => _core;

    /// <summary>A new matrix with an entry for every stored value, zeros too.</summary>
    public CsrMatrix<T> ToCsr() => new(_core.Convert(ASHLAR_FORMAT_CSR));

    /// <summary>A new matrix that is the transpose, not conjugated, in the same block order.</summary>
    public BsrMatrix<T> Transpose() => new(_core.Derive(ashlar_matrix_transpose));

    /// <summary>Disposes the matrix and its three buffers. Plans made from it keep working.</summary>
    public void Dispose() => _core.Dispose();

    internal static int Order(bool columnMajorBlocks) => columnMajorBlocks ? ASHLAR_COLUMN_MAJOR : ASHLAR_ROW_MAJOR;

    internal static AshlarBsrShape Shape(
        long blockRows, long blockCols, int rowBlockDim, int colBlockDim, bool columnMajorBlocks) =>
        new()
        {
            block_rows = blockRows,
            block_cols = blockCols,
            row_block_dim = rowBlockDim,
            col_block_dim = colBlockDim,
            block_order = Order(columnMajorBlocks),
        };
}
