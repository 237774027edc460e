using System.Runtime.CompilerServices;

namespace NVMathNet.Sparse;

/// <summary>
/// A linear map: a matrix, a callback, or the inverse that a solver applies. It can be the matrix or the preconditioner
/// of an <see cref="IterativeSolver{T}"/>. It keeps alive what it was made from.
/// <see cref="LinearOperator"/> makes one.
/// </summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public class LinearOperator<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    internal unsafe LinearOperator(nint handle, Collective? ranks = null)
    {
        Ranks = ranks;
        _native = new NativeHandle(handle, ashlar_operator_destroy);
        long rows, cols;
        int device;
        Errors.Check(ashlar_operator_dimensions(handle, (nint)(&rows), (nint)(&cols), (nint)(&device)));
        Rows = rows;
        Cols = cols;
        Device = CudaDevice.FromCode(device);
    }

    /// <summary>The length of a result.</summary>
    public long Rows { get; }

    /// <summary>The length of an input.</summary>
    public long Cols { get; }

    /// <summary>The device of its vectors.</summary>
    public CudaDevice Device { get; }

    /// <summary>Those that apply it together, if there are several.</summary>
    internal Collective? Ranks { get; }

    /// <summary>Queues y = A x.</summary>
    /// <param name="x">Exactly <see cref="Cols"/> elements.</param>
    /// <param name="y">Exactly <see cref="Rows"/> elements.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Apply(DeviceBuffer<T> x, DeviceBuffer<T> y, CudaStream? stream = null) =>
        Call(ashlar_operator_apply, x, y, stream);

    /// <summary>Queues Y = A X, in any layouts.</summary>
    /// <param name="x">An input in each column.</param>
    /// <param name="y">As many columns, for the results.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Apply(DenseView<T> x, DenseView<T> y, CudaStream? stream = null) => Collective.Check(Ranks, () =>
    {
        using Lease self = Lease(this), queue = CudaStream.Lease(stream);
        using Lease input = DenseView<T>.Lease(x, out AshlarDenseView nativeX);
        using Lease output = DenseView<T>.Lease(y, out AshlarDenseView nativeY);
        return ashlar_operator_apply_to_columns(self, nativeX, nativeY, queue);
    });

    /// <summary>Queues y = A* x, with the conjugate transpose.</summary>
    /// <param name="x">Exactly <see cref="Rows"/> elements.</param>
    /// <param name="y">Exactly <see cref="Cols"/> elements.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="NotSupportedException">It is a solver's inverse, or a callback that was given no
    /// adjoint.</exception>
    public void ApplyAdjoint(DeviceBuffer<T> x, DeviceBuffer<T> y, CudaStream? stream = null) =>
        Call(ashlar_operator_apply_adjoint, x, y, stream);

    /// <summary>Releases the operator, but not what it was made from. Solvers that use it keep working.</summary>
    public void Dispose()
    {
        Dispose(true);
        GC.SuppressFinalize(this);
    }

    internal static Lease Lease(LinearOperator<T> map, [CallerArgumentExpression(nameof(map))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(map, name);
        return map._native.Lease(nameof(LinearOperator<T>));
    }

    /// <summary>Releases the operator.</summary>
    /// <param name="disposing">Whether <see cref="Dispose()"/> is the caller.</param>
    protected virtual void Dispose(bool disposing) => _native.Dispose();

    private void Call(
        Func<nint, nint, nint, nint, int> export, DeviceBuffer<T> x, DeviceBuffer<T> y, CudaStream? stream) =>
        Collective.Check(Ranks, () =>
        {
            using Lease self = Lease(this), queue = CudaStream.Lease(stream);
            using Lease input = DeviceBuffer<T>.Lease(x), output = DeviceBuffer<T>.Lease(y);
            return export(self, input, output, queue);
        });
}

/// <summary>Makes operators.</summary>
public static class LinearOperator
{
    /// <summary>
    /// An operator on the current device that calls your code, on the thread of the call that uses it. The callback may
    /// call any part of the library. It cannot use the solver that calls it, or that solver's x, or write what that
    /// solver reads. A solver gives it finite vectors only. Its exception reaches the caller, and a solve then leaves x
    /// as it was.
    /// </summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="rows">The length of a result.</param>
    /// <param name="cols">The length of an input.</param>
    /// <param name="apply">Takes x and y, which last until it returns, and writes all of y = A x.</param>
    /// <param name="applyAdjoint">The same for the conjugate transpose, if it is needed.</param>
    public static LinearOperator<T> Create<T>(
        long rows,
        long cols,
        Action<DeviceBuffer<T>, DeviceBuffer<T>> apply,
        Action<DeviceBuffer<T>, DeviceBuffer<T>>? applyAdjoint = null)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(apply);
        return Create<T>(
            rows, cols, (x, y, _) => apply(x, y), applyAdjoint is null ? null : (x, y, _) => applyAdjoint(x, y));
    }

    /// <summary>
    /// The same for a callback that also takes the stream of the call. Kernels that it queues there are in order with
    /// the solve, and it need not wait for them.
    /// </summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="rows">The length of a result.</param>
    /// <param name="cols">The length of an input.</param>
    /// <param name="apply">Takes x, y and the stream, which last until it returns, and writes all of y = A x.</param>
    /// <param name="applyAdjoint">The same for the conjugate transpose, if it is needed.</param>
    public static LinearOperator<T> Create<T>(
        long rows,
        long cols,
        Action<DeviceBuffer<T>, DeviceBuffer<T>, CudaStream> apply,
        Action<DeviceBuffer<T>, DeviceBuffer<T>, CudaStream>? applyAdjoint = null)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(apply);
        Element<T>.RequireScalar();
        CudaDevice device = CudaDevice.GetCurrent();
        var callbacks = new OperatorCallbacks(
            Wrap(device, apply, cols, rows), applyAdjoint is null ? null : Wrap(device, applyAdjoint, rows, cols));
        return new(callbacks.CreateOperator(device.Code, Element<T>.Code, rows, cols));
    }

    /// <summary>The product with a matrix, whatever values that has when it is applied.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">A matrix in any format.</param>
    public static LinearOperator<T> From<T>(ISparseMatrix<T> matrix)
        where T : unmanaged, INumberBase<T> => new(Errors.Create(result =>
        {
            using Lease source = MatrixCore<T>.Lease(matrix);
            return ashlar_operator_from_matrix(source, result);
        }));

    /// <summary>The operator that solves from a guess of zero, as far as the solver's options say.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="solver">The solver, whose preconditioner and workspace it shares.</param>
    public static LinearOperator<T> Inverse<T>(IterativeSolver<T> solver)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(solver);
        return new(
            Errors.Create(result => solver.Call(self => ashlar_operator_from_iterative_solver(self, result))),
            solver.Ranks);
    }

    /// <summary>The operator that solves with a solver's factors, as they are when it is applied.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="solver">The solver, which factorises first if it has not.</param>
    public static LinearOperator<T> Inverse<T>(SparseDirectSolver<T> solver)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(solver);
        return new(Errors.Create(result => solver.Call(self => ashlar_operator_from_direct_solver(self, result))));
    }

    private static OperatorCallbacks.Callback Wrap<T>(
        CudaDevice device, Action<DeviceBuffer<T>, DeviceBuffer<T>, CudaStream> callback, long inputs, long outputs)
        where T : unmanaged, INumberBase<T> => (x, y, stream) =>
        {
            using var input = new DeviceBuffer<T>(device, inputs, x, ownsMemory: false);
            using var output = new DeviceBuffer<T>(device, outputs, y, ownsMemory: false);
            using var queue = new CudaStream(device, stream);
            callback(input, output, queue);
        };
}
