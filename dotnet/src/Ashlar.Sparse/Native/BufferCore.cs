using NVMathNet;

namespace Ashlar.Native;

/// <summary>What device and pinned buffers share.</summary>
internal static unsafe class BufferCore
{
    /// <summary>Takes ownership of a buffer that holds <paramref name="hostBytes"/> of the host's memory.</summary>
    public static NativeHandle Own(nint buffer, long hostBytes = 0) => new(buffer, ashlar_buffer_destroy, hostBytes);

    public static long Get(nint buffer, int property)
    {
        long value;
        Errors.Check(ashlar_buffer_get(buffer, property, (nint)(&value)));
        return value;
    }

    public static bool IsExposed(nint buffer) => Get(buffer, ASHLAR_BUFFER_EXPOSED) != 0;

    public static nint Expose(nint buffer)
    {
        nint pointer;
        Errors.Check(ashlar_buffer_expose(buffer, (nint)(&pointer)));
        return pointer;
    }

    /// <summary>Refuses a copy of <paramref name="count"/> elements into a shorter place.</summary>
    public static void CheckRoom(long count, long room, string parameter)
    {
        if (count > room)
        {
            throw new ArgumentException($"{count} elements do not fit into {room}.", parameter);
        }
    }

    /// <summary>Queues a copy between buffers, where <paramref name="parameter"/> is the one passed in.</summary>
    public static void Copy(nint target, nint source, CudaStream stream, string parameter)
    {
        ArgumentNullException.ThrowIfNull(stream);
        using Lease queue = CudaStream.Lease(stream);
        try
        {
            Errors.Check(ashlar_buffer_copy(target, source, queue));
        }
        catch (ArgumentException error) when (error.ParamName == "source")
        {
            throw new ArgumentException("The two buffers overlap, or are on different devices.", parameter, error);
        }
    }
}
