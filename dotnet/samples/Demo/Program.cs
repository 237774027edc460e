// With no argument, solves a problem of elasticity. With a Matrix Market file, times y = A x, and solves for x if A is
// square.
global using NVMathNet;
global using NVMathNet.Sparse;
using System.Numerics;
using Ashlar.Demo;
using NVMathNet.Interop;

try
{
    CudaDevice device = CudaDevice.GetCurrent();
    Console.WriteLine($"Device     {device.Name} ({device.SelectionReason})");
    if (args.Length == 0)
    {
        await Elasticity.Run(across: device.Backend == DeviceBackend.Cuda ? 32 : 12);
    }
    else
    {
        try
        {
            await Run<double>(args[0]);
        }
        catch (InvalidDataException error) when (
            error.Message.Contains("holds complex values", StringComparison.Ordinal))
        {
            await Run<Complex>(args[0]);
        }
    }

    return 0;
}
catch (Exception error) when (error is IOException or InvalidDataException or ArgumentException or CudaException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static async Task Run<T>(string path)
    where T : unmanaged, INumberBase<T>
{
    const int Runs = 100;
    using CsrMatrix<T> entries = MatrixMarket.Read<T>(path);
    (int height, int width) = entries.SuggestBlockSize();
    using BsrMatrix<T> a = entries.ToBsr(height, width);
    using var x =
        DeviceBuffer.From<T>([.. Enumerable.Range(0, (int)a.Cols).Select(j => T.CreateChecked(1 + (j % 7 / 8.0)))]);
    using var y = new DeviceBuffer<T>(a.Rows);
    using var plan = new SpmvPlan<T>(a);
    using CudaEvent start = new(disableTiming: false), end = new(disableTiming: false);

    plan.Execute(x, y);
    start.Record();
    for (int run = 0; run < Runs; run++)
    {
        plan.Execute(x, y);
    }

    end.Record();
    double milliseconds = end.ElapsedMilliseconds(start) / Runs;
    double bytes = a.RowOffsets.SizeInBytes + a.ColIndices.SizeInBytes + a.Values.SizeInBytes + x.SizeInBytes
        + y.SizeInBytes;

    Console.WriteLine($"Matrix     {a.Rows} x {a.Cols}, {a.BlockNNZ} blocks of {a.RowBlockDim}x{a.ColBlockDim}");
    Console.WriteLine($"Plan       {plan.Description}");
    Console.WriteLine($"Time       {milliseconds:F4} ms a product");
    Console.WriteLine($"Bandwidth  {bytes / milliseconds / 1e6:F1} GB/s");
    Console.WriteLine($"Norm of y  {VectorOps.Norm(y):0.00000000000000e0}");
    if (entries.Rows == entries.Cols && entries.Rows > 0)
    {
        using DeviceBuffer<T> b = y.Slice(0, entries.Rows);
        await Solving.AnyWay(entries, b);
    }
}
