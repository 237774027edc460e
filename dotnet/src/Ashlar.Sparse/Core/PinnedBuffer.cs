namespace NVMathNet;

/// <summary>Page-locked host memory, which a device can copy to and from while the host goes on.</summary>
/// <typeparam name="T">The element type.</typeparam>
public sealed unsafe class PinnedBuffer<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>Creates a buffer of zeros, for copies with the current device.</summary>
    /// <param name="length">The number of elements.</param>
    public PinnedBuffer(long length)
    {
        Length = Element<T>.CheckLength(length);
        int device = CudaDevice.GetCurrent().Code;
        nint created = Errors.Create(buffer =>
            ashlar_buffer_create(device, Element<T>.Code, Element<T>.Count(length), ASHLAR_MEMORY_PINNED, buffer));
        _native = BufferCore.Own(created, Element<T>.Bytes(length));
    }

    /// <summary>The number of elements.</summary>
    public long Length { get; }

    /// <summary>The size of all elements.</summary>
    public nuint SizeInBytes => (nuint)Element<T>.Bytes(Length);

    /// <summary>The host address. Reading it does not wait for queued copies.</summary>
    public nint PointerAsInt
    {
        get
        {
            using Lease self = Self();
            return BufferCore.Expose(self);
        }
    }

    /// <inheritdoc cref="PointerAsInt"/>
    public void* Pointer => (void*)PointerAsInt;

    /// <summary>
    /// The contents, once queued copies have finished. Keep the buffer alive while the span is in use.
    /// </summary>
    /// <exception cref="InvalidOperationException">The buffer is longer than a span can be.</exception>
    public Span<T> Span
    {
        get
        {
            using Lease self = Self();
            Errors.Check(ashlar_buffer_synchronize(self));
            return Length <= int.MaxValue
                ? new Span<T>(Pointer, (int)Length)
                : throw new InvalidOperationException($"{Length} elements do not fit into a span; use the pointer.");
        }
    }

    /// <summary>Queues a copy of this whole buffer to the start of a device buffer.</summary>
    /// <param name="device">At least <see cref="Length"/> elements.</param>
    /// <param name="stream">The stream.</param>
    public void CopyToDevice(DeviceBuffer<T> device, CudaStream stream)
    {
        using Lease self = Self(), target = DeviceBuffer<T>.Lease(device);
        BufferCore.CheckRoom(Length, device.Length, nameof(device));
        BufferCore.Copy(target, self, stream, nameof(device));
    }

    /// <summary>Queues a copy of a whole device buffer to the start of this one.</summary>
    /// <param name="device">At most <see cref="Length"/> elements.</param>
    /// <param name="stream">The stream.</param>
    public void CopyFromDevice(DeviceBuffer<T> device, CudaStream stream)
    {
        using Lease self = Self(), source = DeviceBuffer<T>.Lease(device);
        BufferCore.CheckRoom(device.Length, Length, nameof(device));
        BufferCore.Copy(self, source, stream, nameof(device));
    }

    /// <summary>Waits for queued copies, and frees the memory.</summary>
    public void Dispose() => _native.Dispose();

    private Lease Self() => _native.Lease("PinnedBuffer");
}
