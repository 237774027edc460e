using NVMathNet.Sparse;

namespace NVMathNet.Distributed;

/// <summary>
/// A square matrix, of which each rank owns a range of rows. The ranges follow the order of the ranks, and may be
/// empty. <see cref="LinearOperator{T}.Rows"/>, <see cref="LinearOperator{T}.Cols"/> and vectors are this rank's part.
/// </summary>
/// <remarks>
/// With a blockDim above 1, offsets, indices and localRows count blocks, and each block's values are row-major.
/// </remarks>
public sealed unsafe class DistributedMatrix<T> : LinearOperator<T>
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _matrix;

    /// <summary>
    /// Makes it on the current device from this rank's rows, whose offsets start at 0. The columns may be in any
    /// order, and repeats are summed.
    /// </summary>
    public DistributedMatrix(
        Communicator communicator,
        ReadOnlySpan<int> rowOffsets,
        ReadOnlySpan<long> globalColumns,
        ReadOnlySpan<T> values,
        int blockDim = 1)
        : this(FromRows(communicator, rowOffsets, globalColumns, values, blockDim), communicator)
    {
    }

    internal DistributedMatrix(nint matrix, Communicator communicator)
        : base(
            Errors.Create(result => ashlar_operator_from_distributed_matrix(matrix, result)),
            communicator.Size > 1 ? communicator.Collective : null)
    {
        _matrix = new NativeHandle(matrix, ashlar_distributed_matrix_destroy);
        long globalRows, firstRow;
        Errors.Check(ashlar_distributed_matrix_rows(matrix, (nint)(&globalRows), (nint)(&firstRow)));
        GlobalRows = globalRows;
        FirstRow = firstRow;
    }

    /// <summary>The rows of all ranks, counted singly.</summary>
    public long GlobalRows { get; }

    /// <summary>The global number of this rank's first row, counted singly.</summary>
    public long FirstRow { get; }

    /// <summary>
    /// Replaces the values. They come as they did when the matrix was made, even those for other ranks.
    /// </summary>
    public void SetValues(ReadOnlySpan<T> values)
    {
        fixed (T* pinned = values)
        {
            (nint Start, int Length) given = ((nint)pinned, values.Length);
            Collective.Check(Ranks, () =>
            {
                using Lease self = _matrix.Lease(nameof(DistributedMatrix<T>));
                return ashlar_distributed_matrix_set_values(self, given.Start, given.Length);
            });
        }
    }

    /// <summary>Runs an export that takes the communicator, the device and the place for the new matrix.</summary>
    internal static nint Create(Communicator communicator, Func<nint, int, nint, int> export)
    {
        ArgumentNullException.ThrowIfNull(communicator);
        return Collective.Run(communicator.Collective, () => Errors.Create(result =>
        {
            communicator.ThrowIfDisposed();
            Element<T>.RequireScalar();
            using Lease ranks = communicator.Collective.Lease();
            return export(ranks, CudaDevice.GetCurrent().Code, result);
        }));
    }

    /// <inheritdoc/>
    protected override void Dispose(bool disposing)
    {
        _matrix.Dispose();
        base.Dispose(disposing);
    }

    private static nint FromRows(
        Communicator communicator,
        ReadOnlySpan<int> offsets,
        ReadOnlySpan<long> columns,
        ReadOnlySpan<T> values,
        int dim)
    {
        fixed (void* pinnedOffsets = offsets, pinnedColumns = columns, pinnedValues = values)
        {
            (nint Start, int Length) o = ((nint)pinnedOffsets, offsets.Length);
            (nint Start, int Length) c = ((nint)pinnedColumns, columns.Length);
            (nint Start, int Length) v = ((nint)pinnedValues, values.Length);
            return Create(communicator, (ranks, device, result) => ashlar_distributed_matrix_create(
                ranks, device, Element<T>.Code, dim, o.Start, o.Length, c.Start, c.Length, v.Start, v.Length, result));
        }
    }
}

/// <summary>Makes distributed matrices.</summary>
public static unsafe class DistributedMatrix
{
    /// <summary>
    /// Makes one on the current device from triplets with global indices, each of which any rank may give. Repeats are
    /// summed in a fixed order. This rank is to own <paramref name="localRows"/>.
    /// </summary>
    /// <inheritdoc cref="DistributedMatrix{T}" path="/remarks"/>
    public static DistributedMatrix<T> FromTriplets<T>(
        Communicator communicator,
        long localRows,
        ReadOnlySpan<long> rowIndices,
        ReadOnlySpan<long> colIndices,
        ReadOnlySpan<T> values,
        int blockDim = 1)
        where T : unmanaged, INumberBase<T>
    {
        fixed (void* pinnedRows = rowIndices, pinnedColumns = colIndices, pinnedValues = values)
        {
            (nint Start, int Length) rows = ((nint)pinnedRows, rowIndices.Length);
            (nint Start, int Length) columns = ((nint)pinnedColumns, colIndices.Length);
            (nint Start, int Length) blocks = ((nint)pinnedValues, values.Length);
            int Export(nint ranks, int device, nint result) => columns.Length == rows.Length
                ? ashlar_distributed_matrix_from_triplets(
                    ranks, device, Element<T>.Code, blockDim, localRows, rows.Start, columns.Start, rows.Length,
                    blocks.Start, blocks.Length, result)
                : throw new ArgumentException(
                    $"colIndices has {columns.Length} elements, but rowIndices has {rows.Length}.", nameof(colIndices));
            return new(DistributedMatrix<T>.Create(communicator, Export), communicator);
        }
    }
}
