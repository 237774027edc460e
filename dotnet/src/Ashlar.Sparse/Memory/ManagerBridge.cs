using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using NVMathNet.Interop;

namespace NVMathNet.Memory;

/// <summary>Lets the native library allocate through an <see cref="IDeviceMemoryManager"/>.</summary>
internal static unsafe class ManagerBridge
{
    /// <summary>What a manager threw on this thread. It cannot cross native frames, so it waits here.</summary>
    [ThreadStatic]
    private static Exception? t_failure;

    /// <summary>Creates a native buffer on the current device; with no manager, from the default one.</summary>
    /// <param name="manager">Where the memory comes from.</param>
    /// <param name="elementType">An ASHLAR_TYPE_ constant.</param>
    /// <param name="length">The number of native elements.</param>
    /// <param name="needsZeros">False if the memory is written before it is read.</param>
    public static nint CreateBuffer(IDeviceMemoryManager? manager, int elementType, long length, bool needsZeros)
    {
        int device = CudaDevice.GetCurrent().Code;
        if (manager is null or CudaMallocMemoryManager)
        {
            int memory = manager is null ? ASHLAR_MEMORY_DEFAULT : ASHLAR_MEMORY_BUILTIN;
            memory |= needsZeros ? 0 : ASHLAR_MEMORY_UNINITIALIZED;
            return Errors.Create(buffer => ashlar_buffer_create(device, elementType, length, memory, buffer));
        }

        using NativeHandle allocator = CreateAllocator(manager);
        return Errors.Create(
            buffer => ashlar_buffer_create_in(device, elementType, length, allocator.DangerousGetHandle(), buffer));
    }

    public static void SetDefault(IDeviceMemoryManager manager)
    {
        using NativeHandle? allocator = manager is CudaMallocMemoryManager ? null : CreateAllocator(manager);
        Errors.Check(ashlar_allocator_set_default(allocator?.DangerousGetHandle() ?? 0));
    }

    /// <summary>Whether a failed allocation was a lack of memory. If so, the manager's exception is dropped.</summary>
    public static bool FailureMayPass()
    {
        if (t_failure is not null && !IsOutOfMemory(t_failure))
        {
            return false;
        }

        t_failure = null;
        return true;
    }

    public static Exception? TakeFailure() => Interlocked.Exchange(ref t_failure, null);

    public static bool IsOutOfMemory(Exception error) =>
        error is OutOfMemoryException or CudaException { ErrorCode: CudaError.MemoryAllocation };

    public static nint AllocateOrThrow(IDeviceMemoryManager manager, nuint size) =>
        manager.Allocate(size) is not 0 and nint pointer
            ? pointer
            : throw new CudaException(
                CudaError.MemoryAllocation, $"{manager.GetType().Name} gave no memory for {size} bytes.");

    /// <summary>Frees a block where no exception may escape: in disposal, or in a finalizer.</summary>
    public static void FreeQuietly(IDeviceMemoryManager manager, nint pointer)
    {
        try
        {
            manager.Free(pointer);
        }
        catch (Exception error)
        {
            NVMathLog.Write(NVMathLogLevel.Error, "Memory", $"{manager.GetType().Name}.Free failed: {error.Message}");
        }
    }

    public static ArgumentException UnknownPointer(nint pointer) =>
        new($"0x{pointer:x} was not allocated by this manager, or has been freed.", nameof(pointer));

    /// <summary>The native allocator keeps the manager alive until its last buffer is freed.</summary>
    private static NativeHandle CreateAllocator(IDeviceMemoryManager manager)
    {
        nint context = GCHandle.ToIntPtr(GCHandle.Alloc(manager));
        nint created = Errors.Create(allocator => ashlar_allocator_create(
            context,
            (nint)(delegate* unmanaged[Cdecl]<nint, int, ulong, nint>)&OnAllocate,
            (nint)(delegate* unmanaged[Cdecl]<nint, int, nint, ulong, void>)&OnFree,
            (nint)(delegate* unmanaged[Cdecl]<nint, void>)&OnRelease,
            allocator));
        return new NativeHandle(created, ashlar_allocator_destroy);
    }

    private static IDeviceMemoryManager Manager(nint context) =>
        (IDeviceMemoryManager)GCHandle.FromIntPtr(context).Target!;

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static nint OnAllocate(nint context, int device, ulong bytes)
    {
        try
        {
            return CudaDevice.FromCode(device).AsCurrent(() => AllocateOrThrow(Manager(context), (nuint)bytes));
        }
        catch (Exception error)
        {
            t_failure = error;
            return 0;
        }
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static void OnFree(nint context, int device, nint pointer, ulong bytes) =>
        CudaDevice.FromCode(device).AsCurrent(() =>
        {
            FreeQuietly(Manager(context), pointer);
            return true;
        });

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static void OnRelease(nint context) => GCHandle.FromIntPtr(context).Free();
}
