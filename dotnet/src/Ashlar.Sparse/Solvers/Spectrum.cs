using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>One native call for eigenpairs or singular triplets, and what it gave.</summary>
internal sealed unsafe class Spectrum<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private const int MostPairs = 1000;

    private Spectrum(int count)
    {
        // The library refuses a count that is out of range, so such a count needs no room.
        Values = new double[count >= 1 && count <= MostPairs ? count : 1];
        Residuals = new double[Values.Length];
    }

    /// <summary>An export, given all its arguments from the options on, but for the stream.</summary>
    private delegate int Export(nint options, nint callback, nint context, Outputs outputs);

    public double[] Values { get; }

    public double[] Residuals { get; }

    /// <summary>The eigenvectors, or else U and V.</summary>
    public List<DenseView<T>> Vectors { get; } = [];

    public SolveResult Result { get; private set; }

    public string Description { get; private set; } = "";

    /// <summary>Finds the part of the spectrum that an ASHLAR_EIGEN_ constant names.</summary>
    public static EigenResult<T> Pairs(
        LinearOperator<T> matrix, LinearOperator<T>? mass, int wanted, double shift, EigenCall<T> call) =>
        new(Run(matrix, call, map => [map.Rows], (options, callback, context, to) =>
        {
            using Lease k = LinearOperator<T>.Lease(matrix), queue = CudaStream.Lease(call.Stream);
            using Lease m = mass is null ? default : LinearOperator<T>.Lease(mass);
            return ashlar_eigenpairs(
                k, m, wanted, shift, call.Count, options, callback, context, queue,
                to.Values, to.Residuals, to.Vectors, to.Result, to.Description);
        }));

    public static SvdResult<T> Triplets(LinearOperator<T> matrix, EigenCall<T> call) =>
        new(Run(matrix, call, map => [map.Rows, map.Cols], (options, callback, context, to) =>
        {
            using Lease a = LinearOperator<T>.Lease(matrix), queue = CudaStream.Lease(call.Stream);
            return ashlar_singular_triplets(
                a, call.Count, options, callback, context, queue,
                to.Values, to.Residuals, to.Vectors, to.Vectors + sizeof(nint), to.Result, to.Description);
        }));

    public void Dispose() => Vectors.ForEach(vectors => vectors.Buffer.Dispose());

    /// <summary>The export gives a matrix of vectors for each of the lengths.</summary>
    private static Spectrum<T> Run(
        LinearOperator<T> matrix, EigenCall<T> call, Func<LinearOperator<T>, long[]> lengthsOf, Export export)
    {
        ArgumentNullException.ThrowIfNull(matrix);
        long[] lengths = lengthsOf(matrix);
        var found = new Spectrum<T>(call.Count);
        int Call(nint options, nint callback, nint context, nint result)
        {
            nint* buffers = stackalloc nint[lengths.Length];
            nint text = 0;
            fixed (double* values = found.Values, residuals = found.Residuals)
            {
                var outputs = new Outputs((nint)values, (nint)residuals, (nint)buffers, result, (nint)(&text));
                int status = export(options, callback, context, outputs);
                for (int side = 0; status == ASHLAR_OK && side < lengths.Length; side++)
                {
                    var buffer = new DeviceBuffer<T>(matrix.Device, buffers[side]);
                    found.Vectors.Add(new(buffer, lengths[side], call.Count, DenseLayout.ColumnMajor));
                }

                found.Description = Marshal.PtrToStringUTF8(text) ?? "";
                return status;
            }
        }

        EigenOptions<T> chosen = call.Options ?? new();
        found.Result = Collective.Run(matrix.Ranks, () => SolveWatch.Run(
            (callback, context, result) => chosen.Lend(options => Call(options, callback, context, result)),
            call.Progress,
            call.Cancellation));
        NVMathLog.Write(NVMathLogLevel.Debug, nameof(SparseEigen), found.Description);
        return found;
    }

    private readonly record struct Outputs(nint Values, nint Residuals, nint Vectors, nint Result, nint Description);
}

/// <summary>The arguments that every method of <see cref="SparseEigen"/> has.</summary>
internal readonly record struct EigenCall<T>(
    int Count,
    EigenOptions<T>? Options,
    CudaStream? Stream,
    IProgress<SolveResult>? Progress = null,
    CancellationToken Cancellation = default)
    where T : unmanaged, INumberBase<T>;
