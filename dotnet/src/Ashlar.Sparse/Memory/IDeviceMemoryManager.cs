namespace NVMathNet.Memory;

/// <summary>A source of device memory for buffers. Its methods may be called from any thread.</summary>
public interface IDeviceMemoryManager
{
    /// <summary>
    /// Allocates memory on the current device, aligned to 16 bytes. No queued work may still use it, since the library
    /// writes to it at once, on a stream of its own.
    /// </summary>
    /// <param name="sizeInBytes">The size.</param>
    /// <returns>The address.</returns>
    nint Allocate(nuint sizeInBytes);

    /// <summary>Takes memory back. A buffer calls this only once the library's work on it has finished.</summary>
    /// <param name="pointer">An address from <see cref="Allocate"/>.</param>
    void Free(nint pointer);
}
