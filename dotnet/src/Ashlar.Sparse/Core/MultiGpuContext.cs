namespace NVMathNet;

/// <summary>
/// Several devices, each with a stream of its own. An index is a place in this context, and an id is a device's number
/// for <see cref="CudaDevice.Get"/>. With no usable GPU, the CPU stands in as the one device 0. As in
/// NVMath.Net, a bad index is an <see cref="IndexOutOfRangeException"/>.
/// </summary>
public sealed class MultiGpuContext : IDisposable
{
    private readonly CudaDevice[] _devices;
    private readonly CudaStream[] _streams;
    private volatile bool _disposed;

    /// <summary>Creates a stream on each device, and lets the GPUs that can do so reach each other's memory.</summary>
    /// <param name="deviceIds">The devices, or null for all that Ashlar can run on. One that is named twice gets two
    /// streams.</param>
    /// <exception cref="InvalidOperationException"><paramref name="deviceIds"/> is empty.</exception>
    /// <exception cref="ArgumentOutOfRangeException">No device has one of the ids.</exception>
    /// <exception cref="Interop.CudaException">One of the ids names a GPU that is too old.</exception>
    public MultiGpuContext(int[]? deviceIds = null)
    {
        int count = CudaDevice.GetDeviceCount();
        int[] ids = [.. deviceIds ?? Enumerable.Range(0, count).Where(IsUsable)];
        if (ids.Length == 0)
        {
            throw new InvalidOperationException("A context needs at least one device; pass null for all of them.");
        }

        foreach (int id in ids)
        {
            ArgumentOutOfRangeException.ThrowIfNegative(id, nameof(deviceIds));
            ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(id, count, nameof(deviceIds));
        }

        DeviceIds = Array.AsReadOnly(ids);
        _devices = Array.ConvertAll(ids, CudaDevice.Get);
        foreach (CudaDevice device in _devices)
        {
            foreach (CudaDevice peer in _devices)
            {
                PeerAccess(device, peer, enable: true);
            }
        }

        _streams = Array.ConvertAll(_devices, device => device.AsCurrent(() => new CudaStream()));
    }

    /// <summary>The devices' ids, by index.</summary>
    public IReadOnlyList<int> DeviceIds { get; }

    /// <summary>The number of devices.</summary>
    public int DeviceCount => _devices.Length;

    /// <summary>A device's stream, which the context owns.</summary>
    /// <param name="index">From 0, below <see cref="DeviceCount"/>.</param>
    public CudaStream GetStream(int index)
    {
        ThrowIfDisposed();
        return _streams[index];
    }

    /// <summary>A device's id.</summary>
    /// <param name="index">From 0, below <see cref="DeviceCount"/>.</param>
    public int GetDeviceId(int index) => _devices[index].DeviceId;

    /// <summary>A device's model name.</summary>
    /// <param name="index">From 0, below <see cref="DeviceCount"/>.</param>
    public string GetDeviceName(int index) => _devices[index].Name;

    /// <summary>Makes a device current, as <see cref="CudaDevice.SetAsCurrent"/> does.</summary>
    /// <param name="index">From 0, below <see cref="DeviceCount"/>.</param>
    public void SetDevice(int index)
    {
        ThrowIfDisposed();
        _devices[index].SetAsCurrent();
    }

    /// <summary>Whether one GPU can reach another's memory. A device is not its own peer.</summary>
    /// <param name="fromIndex">The device that would read or write.</param>
    /// <param name="toIndex">The device that holds the memory.</param>
    public bool CanAccessPeer(int fromIndex, int toIndex) =>
        PeerAccess(_devices[fromIndex], _devices[toIndex], enable: false);

    /// <summary>
    /// Runs an action for each device in parallel, with that device current. It does not wait for the streams.
    /// </summary>
    /// <param name="action">Takes the index, the id and the stream.</param>
    /// <exception cref="AggregateException">With several devices, what the actions threw. A single action's exception
    /// is not wrapped.</exception>
    public void ForEachDevice(Action<int, int, CudaStream> action)
    {
        ArgumentNullException.ThrowIfNull(action);
        ThrowIfDisposed();
        void Run(int index) => _devices[index].AsCurrent(() =>
        {
            action(index, DeviceIds[index], _streams[index]);
            return true;
        });

        if (DeviceCount == 1)
        {
            Run(0);
            return;
        }

        // Each has a thread of its own, so that actions may wait for each other.
        Task.WaitAll([.. Enumerable.Range(0, DeviceCount).Select(index => Task.Factory.StartNew(
            () => Run(index), CancellationToken.None, TaskCreationOptions.LongRunning, TaskScheduler.Default))]);
    }

    /// <summary>
    /// Starts an action for each device on the thread pool, with that device current. It does not wait for the streams.
    /// </summary>
    /// <param name="action">Takes the index, the id and the stream.</param>
    /// <param name="ct">Keeps actions that have not begun from running.</param>
    /// <returns>A task that completes when every action has.</returns>
    public Task ForEachDeviceAsync(Func<int, int, CudaStream, Task> action, CancellationToken ct = default)
    {
        ArgumentNullException.ThrowIfNull(action);
        ThrowIfDisposed();
        return Task.WhenAll(_devices.Select((device, index) =>
            Task.Run(() => device.AsCurrent(() => action(index, DeviceIds[index], _streams[index])), ct)));
    }

    /// <summary>Waits until the context's streams are idle.</summary>
    public void SynchronizeAll()
    {
        ThrowIfDisposed();
        Array.ForEach(_streams, stream => stream.Synchronize());
    }

    /// <summary>Completes when the work now queued on the context's streams has.</summary>
    /// <param name="ct">Abandons the wait, not the work.</param>
    public Task SynchronizeAllAsync(CancellationToken ct = default)
    {
        ThrowIfDisposed();
        return Task.WhenAll(_streams.Select(stream => stream.SynchronizeAsync(ct)));
    }

    /// <summary>Queues a copy from one device to another, of as many elements as the shorter buffer has.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="dst">The buffer that is written.</param>
    /// <param name="dstDeviceIndex">The index of its device.</param>
    /// <param name="src">The buffer that is read.</param>
    /// <param name="srcDeviceIndex">The index of its device.</param>
    /// <param name="stream">The stream, or null for the context's stream at <paramref name="srcDeviceIndex"/>.</param>
    /// <exception cref="ArgumentException">A buffer is not on the device that its index names, or the two
    /// overlap.</exception>
    public void CopyPeerAsync<T>(
        DeviceBuffer<T> dst, int dstDeviceIndex, DeviceBuffer<T> src, int srcDeviceIndex, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        ThrowIfDisposed();
        ExpectOn(dstDeviceIndex, dst, nameof(dst));
        ExpectOn(srcDeviceIndex, src, nameof(src));
        using DeviceBuffer<T> part = src.Slice(0, Math.Min(src.Length, dst.Length));
        using Lease target = DeviceBuffer<T>.Lease(dst), source = DeviceBuffer<T>.Lease(part);
        using Lease queue = CudaStream.Lease(stream ?? _streams[srcDeviceIndex]);
        try
        {
            Errors.Check(ashlar_buffer_copy_peer(target, source, queue));
        }
        catch (ArgumentException error) when (error.ParamName == "source")
        {
            throw new ArgumentException("The two buffers overlap.", nameof(src), error);
        }
    }

    /// <summary>Releases the streams. Their queued work still runs.</summary>
    public void Dispose()
    {
        _disposed = true;
        Array.ForEach(_streams, stream => stream.Dispose());
    }

    private static unsafe bool IsUsable(int id)
    {
        int usable;
        Errors.Check(ashlar_gpu_is_usable(id, (nint)(&usable)));
        return usable != 0 || id == CudaDevice.Default.DeviceId;
    }

    private static unsafe bool PeerAccess(CudaDevice device, CudaDevice peer, bool enable)
    {
        int possible;
        Errors.Check(ashlar_device_peer_access(device.Code, peer.Code, enable ? 1 : 0, (nint)(&possible)));
        return possible != 0;
    }

    private void ExpectOn<T>(int index, DeviceBuffer<T> buffer, string name)
        where T : unmanaged, INumberBase<T>
    {
        using Lease usable = DeviceBuffer<T>.Lease(buffer, name);
        if (buffer.Device != _devices[index])
        {
            throw new ArgumentException(
                $"{name} is on {buffer.Device}, but index {index} names {_devices[index]}.", name);
        }
    }

    private void ThrowIfDisposed() => ObjectDisposedException.ThrowIf(_disposed, this);
}
