using System.Runtime.CompilerServices;
using NVMathNet.Memory;

namespace NVMathNet;

/// <summary>
/// An array of at least one <typeparamref name="T"/> on a device. A new buffer holds zeros. The memory
/// lives until the buffer and the slices, matrices and plans made from it are disposed, and its queued work
/// has finished.
/// </summary>
/// <typeparam name="T">The element type.</typeparam>
public sealed unsafe class DeviceBuffer<T> : IDisposable, IAsyncDisposable
    where T : unmanaged, INumberBase<T>
{
    private const string Self = "DeviceBuffer";

    private readonly NativeHandle _native;
    private readonly CudaDevice _device;

    /// <summary>Creates a buffer of zeros on the current device, from <see cref="DeviceMemory.Default"/>.</summary>
    /// <param name="length">The number of elements.</param>
    /// <param name="allocate">False for a placeholder with a length and a null pointer, which cannot be used.</param>
    public DeviceBuffer(long length, bool allocate = true)
        : this(CudaDevice.GetCurrent(), length, allocate ? Allocate(length, null) : 0, ownsMemory: allocate)
    {
    }

    /// <summary>Creates a buffer of zeros on the current device.</summary>
    /// <param name="length">The number of elements.</param>
    /// <param name="manager">Where the memory comes from and goes back to.</param>
    public DeviceBuffer(long length, IDeviceMemoryManager manager)
        : this(
            CudaDevice.GetCurrent(),
            length,
            Allocate(length, manager ?? throw new ArgumentNullException(nameof(manager))),
            ownsMemory: true)
    {
    }

    internal DeviceBuffer(CudaDevice device, long length, nint buffer, bool ownsMemory)
    {
        Length = Element<T>.CheckLength(length);
        _device = device;
        _native = BufferCore.Own(buffer, ownsMemory ? device.HostBytes(Element<T>.Bytes(length)) : 0);
    }

    /// <summary>Takes ownership of a buffer that the native library has made.</summary>
    internal DeviceBuffer(CudaDevice device, nint buffer)
        : this(device, BufferCore.Get(buffer, ASHLAR_BUFFER_LENGTH), buffer, ownsMemory: true)
    {
    }

    /// <summary>The number of elements.</summary>
    public long Length { get; }

    /// <summary>The size of all elements.</summary>
    public nuint SizeInBytes => (nuint)Element<T>.Bytes(Length);

    /// <summary>The device that holds the memory.</summary>
    public CudaDevice Device => _native.IsDisposed ? throw Errors.Disposed(Self) : _device;

    /// <summary>
    /// The address on the device. Reading it makes the buffer exposed: it can then change unseen, so plain
    /// products check exposed offsets and columns on every call, and Async calls on it wait for their work.
    /// </summary>
    public nint PointerAsInt
    {
        get
        {
            using Lease self = _native.Lease(Self);
            return _native.IsInvalid ? 0 : BufferCore.Expose(self);
        }
    }

    /// <inheritdoc cref="PointerAsInt"/>
    public void* Pointer => (void*)PointerAsInt;

    /// <summary>
    /// Creates a buffer of zeros from the stream-ordered pool of a stream's device, without waiting for it. The memory
    /// exists, and is zero, from this point of the stream on.
    /// </summary>
    /// <param name="length">The number of elements.</param>
    /// <param name="stream">The stream that orders the allocation and the zeroing.</param>
    public static DeviceBuffer<T> AllocAsync(long length, CudaStream stream)
    {
        ArgumentNullException.ThrowIfNull(stream);
        long count = Element<T>.Count(Element<T>.CheckLength(length));
        nint created = Errors.Create(buffer =>
        {
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_buffer_create_on(queue, Element<T>.Code, count, buffer);
        });
        return new DeviceBuffer<T>(stream.Device, length, created, ownsMemory: true);
    }

    /// <summary>A view of part of this buffer. It shares the memory, and keeps it alive.</summary>
    /// <param name="offset">The first element.</param>
    /// <param name="length">The number of elements.</param>
    public DeviceBuffer<T> Slice(long offset, long length)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(offset);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(offset, Length);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(Element<T>.CheckLength(length), Length - offset, nameof(length));
        using Lease self = Lease(this, Self);
        nint slice;
        Errors.Check(ashlar_buffer_slice(self, Element<T>.Count(offset), Element<T>.Count(length), (nint)(&slice)));
        return new DeviceBuffer<T>(_device, length, slice, ownsMemory: false);
    }

    /// <summary>Fills the start of the buffer from the host, and waits.</summary>
    /// <param name="source">At most <see cref="Length"/> elements.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void CopyFrom(ReadOnlySpan<T> source, CudaStream? stream = null)
    {
        using Lease self = Lease(this, Self), queue = CudaStream.Lease(stream);
        BufferCore.CheckRoom(source.Length, Length, nameof(source));
        fixed (T* first = source)
        {
            Errors.Check(
                ashlar_buffer_copy_from_host(
                    self, Element<T>.Code, (nint)first, Element<T>.Count(source.Length), queue));
        }
    }

    /// <summary>Queues a copy of another buffer to the start of this one.</summary>
    /// <param name="other">At most <see cref="Length"/> elements on the same device, apart from those written.</param>
    /// <param name="stream">The stream.</param>
    public void CopyFrom(DeviceBuffer<T> other, CudaStream stream)
    {
        using Lease self = Lease(this, Self), source = Lease(other);
        BufferCore.CheckRoom(other.Length, Length, nameof(other));
        BufferCore.Copy(self, source, stream, nameof(other));
    }

    /// <summary>Queues a copy of another buffer to the start of this one, on the default stream.</summary>
    /// <param name="other">At most <see cref="Length"/> elements on the same device, apart from those written.</param>
    [OverloadResolutionPriority(-1)]
    public void CopyFrom(DeviceBuffer<T> other) => CopyFrom(other, _device.DefaultStream);

    /// <summary>Copies the whole buffer to the host, and waits.</summary>
    /// <param name="destination">At least <see cref="Length"/> elements.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void CopyTo(Span<T> destination, CudaStream? stream = null)
    {
        using Lease self = Lease(this, Self), queue = CudaStream.Lease(stream);
        BufferCore.CheckRoom(Length, destination.Length, nameof(destination));
        fixed (T* first = destination)
        {
            Errors.Check(
                ashlar_buffer_copy_to_host(self, Element<T>.Code, (nint)first, Element<T>.Count(Length), queue));
        }
    }

    /// <summary>Fills the start of the buffer from the host. The task is complete when it is returned.</summary>
    /// <param name="source">At most <see cref="Length"/> elements.</param>
    /// <param name="stream">The stream.</param>
    /// <param name="ct">If it is already cancelled, nothing is copied.</param>
    public Task CopyFromAsync(T[] source, CudaStream stream, CancellationToken ct = default)
    {
        ArgumentNullException.ThrowIfNull(source);
        return Finished(() => CopyFrom(source, stream), stream, ct);
    }

    /// <summary>Copies the whole buffer to the host. The task is complete when it is returned.</summary>
    /// <param name="destination">At least <see cref="Length"/> elements.</param>
    /// <param name="stream">The stream.</param>
    /// <param name="ct">If it is already cancelled, nothing is copied.</param>
    public Task CopyToAsync(T[] destination, CudaStream stream, CancellationToken ct = default)
    {
        ArgumentNullException.ThrowIfNull(destination);
        return Finished(() => CopyTo(destination, stream), stream, ct);
    }

    /// <summary>Queues the zeroing of the whole buffer.</summary>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Clear(CudaStream? stream = null)
    {
        using Lease self = Lease(this, Self), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_buffer_clear(self, queue));
    }

    /// <summary>The contents, once earlier calls have taken effect.</summary>
    /// <exception cref="InvalidOperationException">The buffer is longer than an array can be.</exception>
    public T[] ToArray()
    {
        if (Length > Array.MaxLength)
        {
            throw new InvalidOperationException($"{Length} elements do not fit into an array; copy slices instead.");
        }

        T[] values = GC.AllocateUninitializedArray<T>((int)Length);
        CopyTo(values);
        return values;
    }

    /// <summary>Releases the buffer. If nothing else holds the memory, this waits for its work and frees it.</summary>
    public void Dispose() => _native.Dispose();

    /// <inheritdoc cref="Dispose"/>
    public ValueTask DisposeAsync()
    {
        Dispose();
        return ValueTask.CompletedTask;
    }

    /// <summary>Whether the memory can change unseen.</summary>
    internal bool IsExposed
    {
        get
        {
            using Lease self = Lease(this, "buffer");
            return BufferCore.IsExposed(self);
        }
    }

    /// <summary>Leases a buffer that is neither null, disposed nor a placeholder.</summary>
    internal static Lease Lease(DeviceBuffer<T> buffer, [CallerArgumentExpression(nameof(buffer))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(buffer, name);
        if (buffer._native.IsInvalid && !buffer._native.IsDisposed)
        {
            throw new InvalidOperationException($"{name} was created with allocate: false, and has no memory.");
        }

        return buffer._native.Lease(name);
    }

    /// <summary>A buffer on the current device that is not zeroed, since the library writes it first.</summary>
    internal static DeviceBuffer<T> Uninitialized(long length) =>
        new(CudaDevice.GetCurrent(), length, Allocate(length, null, needsZeros: false), ownsMemory: true);

    private static nint Allocate(long length, IDeviceMemoryManager? manager, bool needsZeros = true) =>
        ManagerBridge.CreateBuffer(
            manager, Element<T>.Code, Element<T>.Count(Element<T>.CheckLength(length)), needsZeros);

    private static Task Finished(Action copy, CudaStream stream, CancellationToken ct)
    {
        ArgumentNullException.ThrowIfNull(stream);
        if (ct.IsCancellationRequested)
        {
            return Task.FromCanceled(ct);
        }

        copy();
        return Task.CompletedTask;
    }
}
