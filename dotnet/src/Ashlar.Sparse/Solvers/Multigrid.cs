using System.Runtime.CompilerServices;
using NVMathNet.Distributed;

namespace NVMathNet.Sparse;

/// <summary>What multigrid cannot learn from a matrix.</summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed record MultigridOptions<T>
    where T : unmanaged, INumberBase<T>
{
    /// <summary>
    /// Up to 8 columns that the matrix nearly annihilates away from its boundaries, such as the
    /// <see cref="Multigrid.RigidBodyModes"/> of elasticity. They are copied. With null, each of a node's unknowns has
    /// a constant.
    /// </summary>
    public DenseView<T>? NearNullSpace { get; init; }

    /// <summary>
    /// The unknowns of a node, from 1 to 8; null for the size of the matrix's blocks, or of those that its entries
    /// nearly fill.
    /// </summary>
    public int? BlockSize { get; init; }
}

/// <summary>
/// Algebraic multigrid, for a definite matrix or one of convection and diffusion. Applying it runs one cycle, so it
/// serves as a solver's <see cref="IterativeSolver{T}.CustomPreconditioner"/>. One device gives the same bits every
/// time. It stays as it is when its matrix gets new values, until it is refreshed.
/// </summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed unsafe class Multigrid<T> : LinearOperator<T>
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _hierarchy;

    /// <summary>Sets up the hierarchy, which keeps the matrix's memory alive, and waits for that.</summary>
    /// <param name="matrix">A square matrix in any format.</param>
    /// <param name="options">What is known about it; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The matrix shows itself to be indefinite, as a saddle point does. The
    /// message names the solvers that can treat it.</exception>
    public Multigrid(ISparseMatrix<T> matrix, MultigridOptions<T>? options = null, CudaStream? stream = null)
        : this(Create(matrix, options ?? new(), stream), null)
    {
    }

    /// <summary>The same across all ranks, each of which gives its own rows of any near-null space.</summary>
    [OverloadResolutionPriority(-1)]
    public Multigrid(DistributedMatrix<T> matrix, MultigridOptions<T>? options = null)
        : this(Collective.Run(matrix?.Ranks, () => Create(matrix!, options ?? new(), null)), matrix!.Ranks)
    {
    }

    private Multigrid(NativeHandle hierarchy, Collective? ranks)
        : base(Errors.Create(result => Call(hierarchy, self => ashlar_operator_from_multigrid(self, result))), ranks)
    {
        _hierarchy = hierarchy;
        if (NVMathLog.IsEnabled(NVMathLogLevel.Debug))
        {
            NVMathLog.Write(NVMathLogLevel.Debug, nameof(Multigrid), Description);
        }
    }

    /// <summary>The number of levels, with the matrix itself.</summary>
    public int Levels => (int)Sizes().Levels;

    /// <summary>The entries of all levels over those of the matrix.</summary>
    public double OperatorComplexity => Sizes().Complexity;

    /// <summary>The device memory that it holds beside the matrix.</summary>
    public long Bytes => Sizes().Bytes;

    /// <summary>The levels and their sizes, and why coarsening stopped, for people to read.</summary>
    public string Description =>
        Errors.Text(text => Call(_hierarchy, self => ashlar_multigrid_description(self, text)));

    /// <summary>Takes the matrix's new values. It keeps the aggregates and the patterns of all levels.</summary>
    public void Refresh() => Collective.Check(Ranks, () => Call(_hierarchy, ashlar_multigrid_refresh));

    /// <inheritdoc/>
    protected override void Dispose(bool disposing)
    {
        _hierarchy.Dispose();
        base.Dispose(disposing);
    }

    private static int Call(NativeHandle hierarchy, Func<nint, int> export)
    {
        using Lease self = hierarchy.Lease(nameof(Multigrid<T>));
        return export(self);
    }

    private static NativeHandle Create(ISparseMatrix<T> matrix, MultigridOptions<T> options, CudaStream? stream)
    {
        using LinearOperator<T> product = LinearOperator.From(matrix);
        return Create(product, options, stream);
    }

    private static NativeHandle Create(LinearOperator<T> matrix, MultigridOptions<T> options, CudaStream? stream)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(options.BlockSize ?? 1, nameof(options.BlockSize));
        nint hierarchy = Errors.Create(result =>
        {
            var native = new AshlarMultigridOptions
            {
                struct_size = (ulong)sizeof(AshlarMultigridOptions),
                block_size = options.BlockSize ?? 0,
                near_null_space = default,
            };
            using Lease source = Lease(matrix), queue = CudaStream.Lease(stream);
            using Lease modes = DenseView<T>.LeaseIfAny(
                options.NearNullSpace, out native.near_null_space, nameof(options.NearNullSpace));
            return ashlar_multigrid_from_operator(source, (nint)(&native), queue, result);
        });
        return new NativeHandle(hierarchy, ashlar_multigrid_destroy);
    }

    private (long Levels, double Complexity, long Bytes) Sizes()
    {
        long levels, bytes;
        double complexity;
        using Lease self = _hierarchy.Lease(nameof(Multigrid<T>));
        Errors.Check(ashlar_multigrid_sizes(self, (nint)(&levels), (nint)(&complexity), (nint)(&bytes)));
        return (levels, complexity, bytes);
    }
}

/// <summary>Makes near-null spaces for <see cref="Multigrid{T}"/>.</summary>
public static unsafe class Multigrid
{
    /// <summary>
    /// The translations and rotations of a body, on the current device. The view's buffer is the caller's to dispose.
    /// The rotations are about the origin, so each rank can make the rows of its own nodes.
    /// </summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="coordinates">Those of each node, one node after another.</param>
    /// <param name="dimensions">2 or 3, which gives 3 or 6 columns.</param>
    /// <param name="rotationalUnknowns">Whether a node's displacements are followed by its rotations, as in beams and
    /// shells: one in the plane, or three about the axes by the right-hand rule.</param>
    public static DenseView<T> RigidBodyModes<T>(
        ReadOnlySpan<T> coordinates, int dimensions, bool rotationalUnknowns = false)
        where T : unmanaged, INumberBase<T>
    {
        Element<T>.RequireScalar();
        CudaDevice device = CudaDevice.GetCurrent();
        fixed (T* pinned = coordinates)
        {
            nint start = (nint)pinned;
            int length = coordinates.Length, rotates = rotationalUnknowns ? 1 : 0;
            var buffer = new DeviceBuffer<T>(device, Errors.Create(result =>
                ashlar_rigid_body_modes(device.Code, Element<T>.Code, start, length, dimensions, rotates, result)));
            int cols = dimensions == 2 ? 3 : 6;
            return new DenseView<T>(buffer, buffer.Length / cols, cols, DenseLayout.RowMajor);
        }
    }
}
