namespace NVMathNet;

/// <summary>
/// A queue of work on one device. Calls on a buffer take effect in the order they were made, whichever
/// streams they name; streams only let unrelated work overlap. On the CPU, work runs at once.
/// </summary>
public sealed unsafe class CudaStream : IDisposable, IAsyncDisposable
{
    private readonly NativeHandle _native;
    private readonly nint _handle;

    /// <summary>Creates a stream on the current device.</summary>
    /// <param name="nonBlocking">Whether it runs without regard to CUDA's stream 0.</param>
    public CudaStream(bool nonBlocking = true)
        : this(
            CudaDevice.GetCurrent(),
            Errors.Create(stream => ashlar_stream_create(CudaDevice.GetCurrent().Code, nonBlocking ? 1 : 0, stream)))
    {
    }

    internal CudaStream(CudaDevice device, nint stream)
    {
        Device = device;
        _native = new NativeHandle(stream, ashlar_stream_destroy);
        _handle = Errors.Create(handle => ashlar_stream_handle(stream, handle));
    }

    /// <summary>The <c>CUstream</c>, or 0 after disposal. On the CPU it only tells streams apart.</summary>
    public nint Handle => _native.IsDisposed ? 0 : _handle;

    internal CudaDevice Device { get; }

    /// <summary>Borrows another library's stream on the current device. Disposal leaves that stream alive.</summary>
    /// <param name="handle">A <c>CUstream</c> or <c>cudaStream_t</c>, which must be alive whenever the result is
    /// used.</param>
    public static CudaStream FromHandle(nint handle)
    {
        CudaDevice device = CudaDevice.GetCurrent();
        return new CudaStream(device, Errors.Create(stream => ashlar_stream_wrap(device.Code, handle, stream)));
    }

    /// <summary>Waits until the stream is idle.</summary>
    public void Synchronize()
    {
        using Lease self = _native.Lease(nameof(CudaStream));
        Errors.Check(ashlar_stream_synchronize(self));
    }

    /// <summary>Completes when the work now queued has.</summary>
    /// <param name="cancellationToken">Abandons the wait, not the work.</param>
    public Task SynchronizeAsync(CancellationToken cancellationToken = default)
    {
        _native.ThrowIfDisposed(nameof(CudaStream));
        return cancellationToken.IsCancellationRequested ? Task.FromCanceled(cancellationToken)
            : BecomesIdle() ? Task.CompletedTask
            : Completion.After(this, cancellationToken);
    }

    /// <summary>Makes later work on this stream wait for what an event last recorded.</summary>
    /// <param name="event">An event of the same device.</param>
    public void WaitEvent(CudaEvent @event)
    {
        ArgumentNullException.ThrowIfNull(@event, nameof(@event));
        if (@event.Device != Device)
        {
            throw new ArgumentException(
                $"The event is on {@event.Device}, but the stream on {Device}.", nameof(@event));
        }

        using Lease self = _native.Lease(nameof(CudaStream)), marker = @event.Native.Lease(nameof(@event));
        Errors.Check(ashlar_stream_wait_event(self, marker));
    }

    /// <summary>Releases the stream. Its queued work still runs.</summary>
    public void Dispose() => _native.Dispose();

    /// <inheritdoc cref="Dispose"/>
    public ValueTask DisposeAsync()
    {
        Dispose();
        return ValueTask.CompletedTask;
    }

    /// <summary>Leases an argument named <c>stream</c>, which may be null.</summary>
    internal static Lease Lease(CudaStream? stream) => stream is null ? default : stream._native.Lease(nameof(stream));

    /// <summary>Polls briefly for the stream to be idle.</summary>
    internal bool BecomesIdle()
    {
        using Lease self = Lease(this);
        int idle;
        Errors.Check(ashlar_stream_poll(self, Completion.PollMicroseconds, (nint)(&idle)));
        return idle != 0;
    }
}
