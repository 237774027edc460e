using System.Runtime.InteropServices;

namespace Ashlar.Benchmarks;

/// <summary>
/// The least that any GPU call costs: an empty kernel's launch and wait, straight through the driver.
/// </summary>
internal sealed partial class EmptyKernel
{
    private const string Driver = "libcuda.so.1";
    private const string Source = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n";

    private readonly nint _context;
    private readonly nint _function;

    public EmptyKernel(int ordinal)
    {
        Check(cuDevicePrimaryCtxRetain(out _context, ordinal));
        Enter();
        Check(cuModuleLoadData(out nint module, Source));
        Check(cuModuleGetFunction(out _function, module, "empty"));
        Leave();
    }

    public static void Leave() => Check(cuCtxSetCurrent(0));

    /// <summary>Makes the context current, as <see cref="Run"/> needs. Ashlar is timed without that help.</summary>
    public void Enter() => Check(cuCtxSetCurrent(_context));

    public void Run(nint stream)
    {
        Check(cuLaunchKernel(_function, 1, 1, 1, 32, 1, 1, 0, stream, 0, 0));
        Check(cuStreamSynchronize(stream));
    }

    private static void Check(int status)
    {
        if (status != 0)
        {
            throw new InvalidOperationException($"The CUDA driver returned error {status}.");
        }
    }

    [LibraryImport(Driver)]
    private static partial int cuDevicePrimaryCtxRetain(out nint context, int device);

    [LibraryImport(Driver)]
    private static partial int cuCtxSetCurrent(nint context);

    [LibraryImport(Driver, StringMarshalling = StringMarshalling.Utf8)]
    private static partial int cuModuleLoadData(out nint module, string image);

    [LibraryImport(Driver, StringMarshalling = StringMarshalling.Utf8)]
    private static partial int cuModuleGetFunction(out nint function, nint module, string name);

    [LibraryImport(Driver)]
    private static partial int cuLaunchKernel(
        nint function, uint gridX, uint gridY, uint gridZ, uint blockX, uint blockY, uint blockZ,
        uint sharedBytes, nint stream, nint parameters, nint extra);

    [LibraryImport(Driver)]
    private static partial int cuStreamSynchronize(nint stream);
}
