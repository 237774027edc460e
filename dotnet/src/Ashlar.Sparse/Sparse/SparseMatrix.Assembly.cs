namespace NVMathNet.Sparse;

public static partial class SparseMatrix
{
    /// <summary>
    /// Makes a matrix from entries in any order. Repeats are summed in the order given, and zeros are kept.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="rowIndices">The row of each entry.</param>
    /// <param name="colIndices">The column of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    /// <exception cref="ArgumentException">The lengths differ, or an index is out of range.</exception>
    public static unsafe CsrMatrix<T> FromTriplets<T>(
        long rows, long cols, ReadOnlySpan<int> rowIndices, ReadOnlySpan<int> colIndices, ReadOnlySpan<T> values)
        where T : unmanaged, INumberBase<T>
    {
        int count = values.Length;
        CheckLength(rowIndices.Length, nameof(rowIndices), count, nameof(values));
        CheckLength(colIndices.Length, nameof(colIndices), count, nameof(values));
        fixed (void* first = rowIndices, second = colIndices, stored = values)
        {
            nint rowList = (nint)first;
            nint colList = (nint)second;
            nint valueList = (nint)stored;
            return new(new MatrixCore<T>(matrix => ashlar_csr_from_host_triplets(
                CudaDevice.GetCurrent().Code,
                Element<T>.Code,
                rows,
                cols,
                count,
                rowList,
                colList,
                valueList,
                matrix)));
        }
    }

    /// <summary>
    /// Does the same from buffers, which it borrows, without leaving their device. There is an entry for each value.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="rows">The number of rows.</param>
    /// <param name="cols">The number of columns.</param>
    /// <param name="rowIndices">The row of each entry.</param>
    /// <param name="colIndices">The column of each entry.</param>
    /// <param name="values">The value of each entry.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A buffer is too short, or an index is out of range.</exception>
    public static CsrMatrix<T> FromTriplets<T>(
        long rows,
        long cols,
        DeviceBuffer<int> rowIndices,
        DeviceBuffer<int> colIndices,
        DeviceBuffer<T> values,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(matrix =>
        {
            using Lease first = DeviceBuffer<int>.Lease(rowIndices), second = DeviceBuffer<int>.Lease(colIndices);
            using Lease stored = DeviceBuffer<T>.Lease(values), queue = CudaStream.Lease(stream);
            return ashlar_csr_from_triplets(rows, cols, values.Length, first, second, stored, queue, matrix);
        }));

    /// <summary>
    /// Changes a system so that its solution has given values at some unknowns. Their columns, times those values, move
    /// to the right-hand side, and their rows and columns become those of the identity. That keeps the pattern and any
    /// symmetry.
    /// </summary>
    /// <remarks>
    /// It is for one set of values. The columns are gone afterwards, so a second call with other values gives a wrong
    /// right-hand side. Use <see cref="DirichletConditions{T}"/> for values that change.
    /// </remarks>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="matrix">A square matrix that stores the diagonal of each fixed unknown.</param>
    /// <param name="unknowns">The rows to fix. If one is listed twice, its last value holds.</param>
    /// <param name="values">The value of each.</param>
    /// <param name="rhs">The right-hand side.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">An unknown is out of range or has no stored diagonal. Nothing was
    /// changed.</exception>
    public static void ApplyDirichlet<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<int> unknowns,
        DeviceBuffer<T> values,
        DeviceBuffer<T> rhs,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            using Lease self = MatrixCore<T>.Lease(matrix), listed = DeviceBuffer<int>.Lease(unknowns);
            using Lease given = DeviceBuffer<T>.Lease(values);
            using Lease right = DeviceBuffer<T>.Lease(rhs);
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_apply_dirichlet(self, listed, given, right, queue);
        });

    /// <summary>Refuses lists that should go together and differ in length.</summary>
    internal static void CheckLength(int length, string name, int expected, string otherName)
    {
        if (length != expected)
        {
            throw new ArgumentException($"{name} has {length} elements, but {otherName} has {expected}.", name);
        }
    }
}
