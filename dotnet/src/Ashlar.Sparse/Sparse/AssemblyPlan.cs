namespace NVMathNet.Sparse;

/// <summary>
/// The pattern of a list of blocks, and where each goes in it, for a matrix whose values change from step to step.
/// A triplet is a block row, a block column and a block of values. Triplets come in any order, and repeats are
/// summed in the order given. One with a negative index is skipped.
/// </summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public sealed unsafe class AssemblyPlan<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>Sorts triplets on the current device.</summary>
    /// <param name="blockRows">The number of block rows.</param>
    /// <param name="blockCols">The number of block columns.</param>
    /// <param name="rowBlockDim">The rows of one block.</param>
    /// <param name="colBlockDim">The columns of one block.</param>
    /// <param name="rowIndices">The block row of each triplet.</param>
    /// <param name="colIndices">The block column of each triplet.</param>
    /// <param name="columnMajorBlocks">Whether a block is laid out column by column, in the triplets and in the
    /// matrix.</param>
    /// <exception cref="ArgumentException">The lengths differ, or an index is too large.</exception>
    public AssemblyPlan(
        long blockRows, long blockCols, int rowBlockDim, int colBlockDim,
        ReadOnlySpan<int> rowIndices, ReadOnlySpan<int> colIndices, bool columnMajorBlocks = false)
        : this(
            FromHost(
                BsrMatrix<T>.Shape(blockRows, blockCols, rowBlockDim, colBlockDim, columnMajorBlocks),
                rowIndices,
                colIndices))
    {
    }

    /// <summary>Sorts triplets whose indices are in buffers, which it borrows, without leaving their device.</summary>
    /// <param name="blockRows">The number of block rows.</param>
    /// <param name="blockCols">The number of block columns.</param>
    /// <param name="rowBlockDim">The rows of one block.</param>
    /// <param name="colBlockDim">The columns of one block.</param>
    /// <param name="rowIndices">The block row of each triplet.</param>
    /// <param name="colIndices">The block column of each triplet.</param>
    /// <param name="columnMajorBlocks">Whether a block is laid out column by column, in the triplets and in the
    /// matrix.</param>
    /// <exception cref="ArgumentException">The lengths differ, or an index is too large.</exception>
    public AssemblyPlan(
        long blockRows, long blockCols, int rowBlockDim, int colBlockDim,
        DeviceBuffer<int> rowIndices, DeviceBuffer<int> colIndices, bool columnMajorBlocks = false)
        : this(Errors.Create(plan =>
        {
            Element<T>.RequireScalar();
            using Lease rows = DeviceBuffer<int>.Lease(rowIndices), columns = DeviceBuffer<int>.Lease(colIndices);
            AshlarBsrShape shape =
                BsrMatrix<T>.Shape(blockRows, blockCols, rowBlockDim, colBlockDim, columnMajorBlocks);
            return ashlar_assembly_plan_create(Element<T>.Code, shape, rows, columns, plan);
        }))
    {
    }

    private AssemblyPlan(nint plan)
    {
        _native = new NativeHandle(plan, ashlar_assembly_plan_destroy);
        Matrix = new(new MatrixCore<T>(matrix => ashlar_assembly_plan_matrix(plan, matrix)));
    }

    /// <summary>The matrix that the plan writes, and owns. Its values are zero until the first assembly.</summary>
    public BsrMatrix<T> Matrix { get; }

    /// <summary>Replaces the matrix's values with the sums of blocks on the host.</summary>
    /// <param name="blocks">A block for each triplet, skipped ones too.</param>
    public void Assemble(ReadOnlySpan<T> blocks)
    {
        using Lease self = Self();
        fixed (T* values = blocks)
        {
            nint plan = self.Value;
            nint address = (nint)values;
            int length = blocks.Length;
            Errors.Run(() => ashlar_assembly_plan_assemble_from_host(plan, address, length));
        }
    }

    /// <summary>
    /// Queues one pass that replaces the matrix's values with the sums of blocks. It allocates nothing.
    /// </summary>
    /// <param name="blocks">A block for each triplet, skipped ones too.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Assemble(DeviceBuffer<T> blocks, CudaStream? stream = null)
    {
        using Lease self = Self(), values = DeviceBuffer<T>.Lease(blocks), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_assembly_plan_assemble(self, values, queue));
    }

    /// <summary>Queues the setting of the matrix's values to zero, to start an assembly in batches.</summary>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Clear(CudaStream? stream = null)
    {
        using Lease self = Self(), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_assembly_plan_clear(self, queue));
    }

    /// <summary>Adds a batch of blocks on the host to the matrix, and waits.</summary>
    /// <param name="first">The number of the batch's first triplet.</param>
    /// <param name="blocks">Whole blocks, one for each triplet from that one on, skipped ones too.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A block is cut short, or the batch runs past the last triplet.</exception>
    public void Add(long first, ReadOnlySpan<T> blocks, CudaStream? stream = null)
    {
        fixed (T* values = blocks)
        {
            nint address = (nint)values;
            int length = blocks.Length;
            Errors.Run(() =>
            {
                using Lease self = Self(), queue = CudaStream.Lease(stream);
                return ashlar_assembly_plan_add_from_host(self, first, address, length, queue);
            });
        }
    }

    /// <summary>Queues the adding of a batch of blocks to the matrix.</summary>
    /// <param name="first">The number of the batch's first triplet.</param>
    /// <param name="blocks">Whole blocks, one for each triplet from that one on, skipped ones too.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A block is cut short, or the batch runs past the last triplet.</exception>
    public void Add(long first, DeviceBuffer<T> blocks, CudaStream? stream = null) => Errors.Run(() =>
    {
        using Lease self = Self(), values = DeviceBuffer<T>.Lease(blocks), queue = CudaStream.Lease(stream);
        return ashlar_assembly_plan_add(self, first, values, queue);
    });

    /// <summary>Disposes the plan and its matrix.</summary>
    public void Dispose()
    {
        _native.Dispose();
        Matrix.Dispose();
    }

    private static nint FromHost(AshlarBsrShape shape, ReadOnlySpan<int> rowIndices, ReadOnlySpan<int> colIndices)
    {
        Element<T>.RequireScalar();
        SparseMatrix.CheckLength(colIndices.Length, nameof(colIndices), rowIndices.Length, nameof(rowIndices));
        fixed (int* first = rowIndices, second = colIndices)
        {
            nint rows = (nint)first;
            nint columns = (nint)second;
            int count = rowIndices.Length;
            return Errors.Create(
                plan =>
                    ashlar_assembly_plan_from_host(
                        CudaDevice.GetCurrent().Code, Element<T>.Code, shape, count, rows, columns, plan));
        }
    }

    private Lease Self() => _native.Lease("AssemblyPlan");
}
