namespace NVMathNet;

/// <summary>
/// A mark that a stream passes, for waiting and timing. One that was never recorded counts as passed.
/// </summary>
public sealed class CudaEvent : IDisposable, IAsyncDisposable
{
    /// <summary>Creates an event on the current device.</summary>
    /// <param name="disableTiming">False for an event that <see cref="ElapsedMilliseconds"/> can use.</param>
    public CudaEvent(bool disableTiming = true)
        : this(CudaDevice.GetCurrent(), !disableTiming)
    {
    }

    internal CudaEvent(CudaDevice device, bool timed)
    {
        Device = device;
        Native = new NativeHandle(
            Errors.Create(marker => ashlar_event_create(device.Code, timed ? 1 : 0, marker)), ashlar_event_destroy);
    }

    /// <summary>The <c>CUevent</c>. On the CPU it only tells events apart.</summary>
    public unsafe nint Handle
    {
        get
        {
            using Lease self = Self();
            nint handle;
            Errors.Check(ashlar_event_handle(self, (nint)(&handle)));
            return handle;
        }
    }

    internal CudaDevice Device { get; }

    internal NativeHandle Native { get; }

    /// <summary>Places the mark after the work now queued on the default stream.</summary>
    public void Record() => Record(Device.DefaultStream);

    /// <summary>Places the mark after the work now queued on a stream.</summary>
    /// <param name="stream">A stream of the same device.</param>
    public void Record(CudaStream stream)
    {
        ArgumentNullException.ThrowIfNull(stream);
        using Lease self = Self(), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_event_record(self, queue));
    }

    /// <summary>Waits until the mark is passed.</summary>
    public void Synchronize()
    {
        using Lease self = Self();
        Errors.Check(ashlar_event_synchronize(self));
    }

    /// <summary>Completes when the mark is passed.</summary>
    /// <param name="cancellationToken">Abandons the wait, not the work.</param>
    public Task SynchronizeAsync(CancellationToken cancellationToken = default)
    {
        using Lease self = Self();
        return cancellationToken.IsCancellationRequested ? Task.FromCanceled(cancellationToken)
            : Completion.IsPassed(self, Completion.PollMicroseconds) ? Task.CompletedTask
            : Completion.After(Native, cancellationToken);
    }

    /// <summary>Waits for both events, and gives the time from <paramref name="start"/> to this one.</summary>
    /// <param name="start">The earlier event.</param>
    /// <exception cref="InvalidOperationException">Either has timing disabled, or was never recorded.</exception>
    public unsafe float ElapsedMilliseconds(CudaEvent start)
    {
        ArgumentNullException.ThrowIfNull(start);
        using Lease self = Self(), earlier = start.Native.Lease(nameof(start));
        float milliseconds;
        Errors.Check(ashlar_event_elapsed(self, earlier, (nint)(&milliseconds)));
        return milliseconds;
    }

    /// <summary>Releases the event.</summary>
    public void Dispose() => Native.Dispose();

    /// <inheritdoc cref="Dispose"/>
    public ValueTask DisposeAsync()
    {
        Dispose();
        return ValueTask.CompletedTask;
    }

    private Lease Self() => Native.Lease(nameof(CudaEvent));
}
