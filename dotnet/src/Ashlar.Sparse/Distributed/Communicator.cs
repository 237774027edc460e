namespace NVMathNet.Distributed;

/// <summary>The processes that share a <see cref="DistributedMatrix{T}"/>.</summary>
/// <remarks>
/// All ranks must make the same calls on it, and on what is made from it, in the same order. Such a call succeeds on
/// all of them or throws on all, and the message names the rank that was at fault. It can be used again after that.
/// Making one also makes this rank's device the default one.
/// </remarks>
public sealed unsafe class Communicator : IDisposable
{
    private volatile bool _isDisposed;

    private Communicator(nint handle)
    {
        Collective = new Collective(handle);
        int rank, size;
        Errors.Check(ashlar_communicator_rank(handle, (nint)(&rank), (nint)(&size)));
        Rank = rank;
        Size = size;
        CudaDevice.OfRank = CudaDevice.FromCode(Errors.Get<int>(code => ashlar_communicator_device(handle, code)));
    }

    /// <summary>This process's number, from 0.</summary>
    public int Rank { get; }

    /// <summary>The number of processes.</summary>
    public int Size { get; }

    internal Collective Collective { get; }

    /// <summary>
    /// All processes that mpiexec started. It initialises MPI unless the program has, and then finalises it when the
    /// process exits. With no MPI it is a world of one.
    /// </summary>
    /// <exception cref="InvalidOperationException">
    /// mpiexec started the process and no MPI is found. The message says what to install.
    /// </exception>
    public static Communicator World() => new(Errors.Create(ashlar_communicator_world));

    /// <summary>The ranks of the program's own MPI_Comm. They talk on a copy of it.</summary>
    /// <param name="handle">A live communicator of the MPI that <see cref="World"/> would load.</param>
    public static Communicator FromHandle(nint handle) =>
        new(Errors.Create(result => ashlar_communicator_from_handle(handle, result)));

    /// <summary>
    /// Takes the place of a call that this rank cannot make. The other ranks' call throws with this message, where it
    /// would have waited for ever.
    /// </summary>
    public void Fail(string message)
    {
        ArgumentNullException.ThrowIfNull(message);
        ThrowIfDisposed();
        Collective.Fail(new InvalidOperationException(message));
    }

    /// <summary>Ends its use. What was made from it keeps working.</summary>
    public void Dispose() => _isDisposed = true;

    internal void ThrowIfDisposed() => ObjectDisposedException.ThrowIf(_isDisposed, this);
}
