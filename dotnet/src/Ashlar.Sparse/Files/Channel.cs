using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Text;

namespace NVMathNet.Sparse;

/// <summary>
/// A path or a stream for one native read or write. What the stream or a progress handler throws stops the call,
/// and is rethrown.
/// </summary>
internal sealed unsafe class Channel
{
    private readonly byte[]? _path;
    private readonly Stream? _stream;
    private IProgress<ReadProgress>? _progress;
    private CancellationToken _ct;
    private ExceptionDispatchInfo? _failure;

    // The full path refuses a null or empty one, and one with a zero character, which would cut it short.
    public Channel(string path) => _path = Encoding.UTF8.GetBytes(Path.GetFullPath(path) + '\0');

    public Channel(Stream stream) => _stream = stream ?? throw new ArgumentNullException(nameof(stream));

    /// <summary>Gets the handle that an export makes from a source and writes to an output.</summary>
    public nint Read(ReadOptions? options, Func<nint, nint, int> export, CancellationToken ct)
    {
        Require(_stream?.CanRead, "read");
        _progress = options?.Progress;
        _ct = ct;
        long length = _stream is { CanSeek: true } ? Math.Max(0, _stream.Length - _stream.Position) : 0;
        nint result = 0;
        Run((path, context) =>
        {
            var source = new AshlarSource
            {
                struct_size = (ulong)sizeof(AshlarLimitedSource),
                path = path,
                context = context,
                on_read = _stream is null ? 0 : (nint)(delegate* unmanaged[Cdecl]<nint, byte*, long, long>)&OnRead,
                on_progress = (nint)(delegate* unmanaged[Cdecl]<nint, long, long, int>)&OnProgress,
                length = length,
                flags = ASHLAR_SOURCE_DOTNET_NAMES | (options is { TrustSizes: true } ? ASHLAR_SOURCE_TRUST_SIZES : 0),
            };
            var limited = new AshlarLimitedSource { source = source, max_bytes = options?.MaxBytes ?? 0 };
            nint handle = 0;
            int status = export((nint)(&limited), (nint)(&handle));
            result = handle;
            return status;
        });
        return result;
    }

    /// <summary>Runs an export on a target.</summary>
    public void Write(Func<nint, int> export)
    {
        Require(_stream?.CanWrite, "written");
        Run((path, context) =>
        {
            var target = new AshlarTarget
            {
                struct_size = (ulong)sizeof(AshlarTarget),
                path = path,
                context = context,
                on_write = _stream is null ? 0 : (nint)(delegate* unmanaged[Cdecl]<nint, byte*, long, int>)&OnWrite,
            };
            return export((nint)(&target));
        });
        _stream?.Flush();
    }

    private static void Require(bool? stream, string verb)
    {
        if (stream == false)
        {
            throw new ArgumentException($"The stream cannot be {verb}.", nameof(stream));
        }
    }

    private static long Guard(nint context, Func<Channel, long> callback)
    {
        var self = (Channel)GCHandle.FromIntPtr(context).Target!;
        try
        {
            self._ct.ThrowIfCancellationRequested();
            return callback(self);
        }
        catch (Exception error)
        {
            self._failure ??= ExceptionDispatchInfo.Capture(error);
            return -1;
        }
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static long OnRead(nint context, byte* buffer, long capacity) =>
        Guard(context, self => self._stream!.Read(new Span<byte>(buffer, int.CreateSaturating(capacity))));

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnWrite(nint context, byte* bytes, long length) => (int)Guard(context, self =>
    {
        for (long done = 0; done < length; done += int.MaxValue)
        {
            self._stream!.Write(new ReadOnlySpan<byte>(bytes + done, int.CreateSaturating(length - done)));
        }

        return 0;
    });

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnProgress(nint context, long bytesRead, long totalBytes) => (int)Guard(context, self =>
    {
        self._progress?.Report(new ReadProgress(bytesRead, totalBytes < 0 ? null : totalBytes));
        return 0;
    });

    private void Run(Func<nint, nint, int> call)
    {
        var self = GCHandle.Alloc(this);
        try
        {
            fixed (byte* path = _path)
            {
                int status = call((nint)path, GCHandle.ToIntPtr(self));
                _failure?.Throw();
                // A stream cannot start again.
                status = _stream is null && Errors.ShouldRetry(status)
                    ? call((nint)path, GCHandle.ToIntPtr(self))
                    : status;
                _failure?.Throw();
                Errors.Check(status);
            }
        }
        finally
        {
            self.Free();
        }
    }
}
