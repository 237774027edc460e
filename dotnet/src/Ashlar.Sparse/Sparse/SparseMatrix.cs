namespace NVMathNet.Sparse;

/// <summary>
/// Makes matrices, and does what is the same for every format. Host arrays are copied to the current device.
/// </summary>
public static partial class SparseMatrix
{
    /// <summary>Copies a CSR matrix. The last offset says how much of the other arrays is used.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="rowOffsets">Where each row starts among the entries, and then their number.</param>
    /// <param name="colIndices">The column of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    public static CsrMatrix<T> FromCsr<T>(
        long rows, long cols, ReadOnlySpan<int> rowOffsets, ReadOnlySpan<int> colIndices, ReadOnlySpan<T> values)
        where T : unmanaged, INumberBase<T> =>
        new(
            Upload(
                rowOffsets,
                colIndices,
                values,
                (device, arrays, matrix) => ashlar_csr_from_host(device, rows, cols, arrays, matrix)));

    /// <summary>Copies a BSR matrix. The last offset says how much of the other arrays is used.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="blockRows">The number of block rows.</param>
    /// <param name="blockCols">The number of block columns.</param>
    /// <param name="rowBlockDim">The rows of one block.</param>
    /// <param name="colBlockDim">The columns of one block.</param>
    /// <param name="rowOffsets">Where each block row starts among the stored blocks, and then their number.</param>
    /// <param name="colIndices">The block column of each stored block.</param>
    /// <param name="values">The values, block after block.</param>
    /// <param name="columnMajorBlocks">Whether a block is laid out column by column.</param>
    public static BsrMatrix<T> FromBsr<T>(
        long blockRows, long blockCols, int rowBlockDim, int colBlockDim,
        ReadOnlySpan<int> rowOffsets,
        ReadOnlySpan<int> colIndices,
        ReadOnlySpan<T> values,
        bool columnMajorBlocks = false)
        where T : unmanaged, INumberBase<T>
    {
        AshlarBsrShape shape = BsrMatrix<T>.Shape(blockRows, blockCols, rowBlockDim, colBlockDim, columnMajorBlocks);
        return new(
            Upload(
                rowOffsets,
                colIndices,
                values,
                (device, arrays, matrix) => ashlar_bsr_from_host(device, shape, arrays, matrix)));
    }

    private static unsafe MatrixCore<T> Upload<T>(
        ReadOnlySpan<int> rowOffsets,
        ReadOnlySpan<int> colIndices,
        ReadOnlySpan<T> values,
        Func<int, AshlarHostArrays, nint, int> export)
        where T : unmanaged, INumberBase<T>
    {
        fixed (void* offsets = rowOffsets, columns = colIndices, stored = values)
        {
            var arrays = new AshlarHostArrays
            {
                row_offsets = (nint)offsets,
                row_offsets_length = rowOffsets.Length,
                col_indices = (nint)columns,
                col_indices_length = colIndices.Length,
                values = (nint)stored,
                values_length = values.Length,
                element_type = Element<T>.Code,
            };
            return new MatrixCore<T>(matrix => export(CudaDevice.GetCurrent().Code, arrays, matrix));
        }
    }
}
