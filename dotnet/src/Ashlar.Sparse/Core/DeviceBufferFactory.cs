namespace NVMathNet;

/// <summary>Makes buffers whose element type can be inferred.</summary>
public static class DeviceBuffer
{
    /// <summary>Copies values to a new buffer on the current device.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="values">At least one value.</param>
    public static DeviceBuffer<T> From<T>(ReadOnlySpan<T> values)
        where T : unmanaged, INumberBase<T>
    {
        var buffer = DeviceBuffer<T>.Uninitialized(Element<T>.CheckLength(values.Length, nameof(values)));
        try
        {
            buffer.CopyFrom(values);
            return buffer;
        }
        catch
        {
            buffer.Dispose();
            throw;
        }
    }

    /// <summary>
    /// Borrows another library's memory on the current device. The caller keeps it alive while the buffer, or
    /// anything made from it, is in use. The buffer is exposed, as if its pointer had been read.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="pointer">The address, aligned to the element.</param>
    /// <param name="length">The number of elements.</param>
    public static DeviceBuffer<T> Wrap<T>(nint pointer, long length)
        where T : unmanaged, INumberBase<T>
    {
        CudaDevice device = CudaDevice.GetCurrent();
        long count = Element<T>.Count(Element<T>.CheckLength(length));
        nint wrapped =
            Errors.Create(buffer => ashlar_buffer_wrap(device.Code, Element<T>.Code, pointer, count, buffer));
        return new DeviceBuffer<T>(device, length, wrapped, ownsMemory: false);
    }
}
