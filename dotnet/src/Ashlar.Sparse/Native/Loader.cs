using System.Diagnostics.CodeAnalysis;
using System.Reflection;
using System.Runtime.InteropServices;

namespace Ashlar.Native;

internal static partial class Interop
{
    // The resolver runs at the first call, so what it throws reaches the caller as it is.
    static Interop() => NativeLibrary.SetDllImportResolver(typeof(Interop).Assembly, Loader.Resolve);
}

/// <summary>Loads the native library, and says plainly why if it is missing or does not match.</summary>
internal static unsafe class Loader
{
    private static readonly string[] s_runtimes = ["linux-x64", "linux-arm64", "win-x64", "osx-arm64"];
    private static nint s_library;

    public static nint Resolve(string name, Assembly assembly, DllImportSearchPath? search)
    {
        if (s_library == 0)
        {
            nint library = Load(name, assembly, search), text = 0;
            if (NativeLibrary.TryGetExport(library, nameof(ashlar_version), out nint export))
            {
                _ = ((delegate* unmanaged[Cdecl]<nint*, int>)export)(&text);
            }

            string wanted = assembly.GetName().Version!.ToString(3);
            string? found = Marshal.PtrToStringUTF8(text);
            s_library = found?.Split('-')[0] == wanted
                ? library
                : throw new DllNotFoundException(
                    $"Ashlar.Sparse is version {wanted}, but its native library is {found ?? "not Ashlar's"}. Remove "
                        + $"the stray {name} library, or restore the package again.");
        }

        return s_library;
    }

    private static nint Load(string name, Assembly assembly, DllImportSearchPath? search)
    {
        try
        {
            return NativeLibrary.Load(name, assembly, search);
        }
        catch (Exception error) when (error is DllNotFoundException or BadImageFormatException)
        {
            string runtime = PortableRuntime();
            if (TryLoadBeside(assembly, runtime, name, out nint library))
            {
                return library;
            }

            throw s_runtimes.Contains(runtime)
                ? new DllNotFoundException(
                    $"Ashlar's native library for {runtime} could not be loaded. The package may have been built "
                        + "without it, and on Linux it needs glibc 2.28.",
                    error)
                : new PlatformNotSupportedException(
                    $"Ashlar has no native library for {runtime}. It runs on {string.Join(", ", s_runtimes)}; "
                        + "elsewhere, build the library and put it beside the program.",
                    error);
        }
    }

    /// <summary>
    /// The runtime identifier as packages spell it. A distribution's own build of .NET names the distribution.
    /// </summary>
    private static string PortableRuntime()
    {
        string given = RuntimeInformation.RuntimeIdentifier;
        bool isMusl = given.Contains("musl", StringComparison.Ordinal)
            || given.StartsWith("alpine", StringComparison.Ordinal);
        return OperatingSystem.IsLinux() && !isMusl ? $"linux{given[given.LastIndexOf('-')..]}" : given;
    }

    /// <summary>
    /// Looks where a build puts the library. A program that hosts a plug-in searches only its own folders.
    /// </summary>
    [UnconditionalSuppressMessage(
        "SingleFile", "IL3000", Justification = "An assembly with no location has nothing beside it.")]
    private static bool TryLoadBeside(Assembly assembly, string runtime, string name, out nint library)
    {
        library = 0;
        string file = OperatingSystem.IsWindows()
            ? $"{name}.dll"
            : OperatingSystem.IsMacOS() ? $"lib{name}.dylib" : $"lib{name}.so";
        return Path.GetDirectoryName(assembly.Location) is { Length: > 0 } folder
            && NativeLibrary.TryLoad(Path.Combine(folder, "runtimes", runtime, "native", file), out library);
    }
}
