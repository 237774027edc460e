using NVMathNet.Interop;

namespace NVMathNet;

/// <summary>An extent in three dimensions.</summary>
/// <param name="X">The fastest dimension.</param>
/// <param name="Y">The second dimension.</param>
/// <param name="Z">The slowest dimension.</param>
public readonly record struct Dim3(uint X, uint Y, uint Z);

/// <summary>The shape of a kernel launch.</summary>
/// <param name="numBlocks">The number of thread blocks.</param>
/// <param name="threadsPerBlock">The threads in each.</param>
public class GridXD(Dim3 numBlocks, Dim3 threadsPerBlock)
{
    /// <summary>One block of one thread.</summary>
    public GridXD()
        : this(new Dim3(1, 1, 1), new Dim3(1, 1, 1))
    {
    }

    private protected GridXD(AshlarGrid grid)
        : this(Extent(grid.num_blocks), Extent(grid.threads_per_block))
    {
    }

    /// <summary>The number of thread blocks.</summary>
    public Dim3 NumBlocks { get; } = numBlocks;

    /// <summary>The threads in each block.</summary>
    public Dim3 ThreadsPerBlock { get; } = threadsPerBlock;

    private protected static unsafe AshlarGrid Compute(Errors.Creator export)
    {
        AshlarGrid grid;
        Errors.Check(export((nint)(&grid)));
        return grid;
    }

    private static Dim3 Extent(AshlarDim3 extent) => new(extent.x, extent.y, extent.z);
}

/// <summary>A grid with a thread for each of n items.</summary>
public sealed class Grid1D : GridXD
{
    /// <summary>One block of one thread.</summary>
    public Grid1D()
    {
    }

    /// <summary>Covers a number of items. No items give no blocks.</summary>
    /// <param name="n">The number of items.</param>
    /// <param name="blockSize">The threads in a block.</param>
    /// <exception cref="CudaException">The block size is zero, the rounding overflows, or a result exceeds 2^32 -
    /// 1.</exception>
    public Grid1D(ulong n, ulong blockSize = 256)
        : base(Compute(grid => ashlar_grid_1d(n, blockSize, grid)))
    {
    }
}

/// <summary>A grid with a thread for each entry of a matrix. Rows go to x and columns to y.</summary>
public sealed class Grid2D : GridXD
{
    /// <summary>One block of one thread.</summary>
    public Grid2D()
    {
    }

    /// <summary>Covers a matrix. No rows or no columns give no blocks.</summary>
    /// <param name="m">The number of rows.</param>
    /// <param name="n">The number of columns.</param>
    /// <param name="blockSizeX">The rows of a block.</param>
    /// <param name="blockSizeY">The columns of a block.</param>
    /// <exception cref="CudaException">A block size is zero, a rounding overflows, or a result exceeds 2^32 -
    /// 1.</exception>
    public Grid2D(ulong m, ulong n, ulong blockSizeX = 16, ulong blockSizeY = 16)
        : base(Compute(grid => ashlar_grid_2d(m, n, blockSizeX, blockSizeY, grid)))
    {
    }
}
