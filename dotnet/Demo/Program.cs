// Reads a Matrix Market file, or makes a block matrix, and times y = A x on the best device there is.
using System.Numerics;
using NVMathNet;
using NVMathNet.Interop;
using NVMathNet.Sparse;

try
{
    CudaDevice device = CudaDevice.GetCurrent();
    Console.WriteLine($"Device     {device.Name} ({device.SelectionReason})");
    if (args.Length == 0)
    {
        Multiply(Chain(blockRows: 500_000));
    }
    else
    {
        try
        {
            Multiply(Read<double>(args[0]));
        }
        catch (InvalidDataException error) when (error.Message.Contains("holds complex values", StringComparison.Ordinal))
        {
            Multiply(Read<Complex>(args[0]));
        }
    }

    return 0;
}
catch (Exception error) when (error is IOException or InvalidDataException or ArgumentException or CudaException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static BsrMatrix<T> Read<T>(string path)
    where T : unmanaged, INumberBase<T>
{
    using CsrMatrix<T> entries = MatrixMarket.Read<T>(path);
    (int rows, int cols) = entries.SuggestBlockSize();
    return entries.ToBsr(rows, cols);
}

// A chain of nodes with three unknowns each, where a node is tied to its two neighbours.
static BsrMatrix<double> Chain(int blockRows)
{
    double[] self = [4, 1, 0, 1, 4, 1, 0, 1, 4], neighbour = [-1, 0, 0, 0, -1, 0, 0, 0, -1];
    List<int> offsets = [0], columns = [];
    List<double> values = [];
    for (int row = 0; row < blockRows; row++)
    {
        for (int column = Math.Max(row - 1, 0); column <= Math.Min(row + 1, blockRows - 1); column++)
        {
            columns.Add(column);
            values.AddRange(column == row ? self : neighbour);
        }

        offsets.Add(columns.Count);
    }

    return SparseMatrix.FromBsr<double>(blockRows, blockRows, 3, 3, [.. offsets], [.. columns], [.. values]);
}

static void Multiply<T>(BsrMatrix<T> matrix)
    where T : unmanaged, INumberBase<T>
{
    const int Runs = 100;
    using BsrMatrix<T> a = matrix;
    using var x = DeviceBuffer.From<T>([.. Enumerable.Range(0, (int)a.Cols).Select(j => T.CreateChecked(1 + (j % 7 / 8.0)))]);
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
    double bytes = a.RowOffsets.SizeInBytes + a.ColIndices.SizeInBytes + a.Values.SizeInBytes + x.SizeInBytes + y.SizeInBytes;
    double norm = Math.Sqrt(y.ToArray().Sum(value => Math.Pow(double.CreateChecked(T.Abs(value)), 2)));

    Console.WriteLine($"Matrix     {a.Rows} x {a.Cols}, {a.BlockNNZ} blocks of {a.RowBlockDim}x{a.ColBlockDim}");
    Console.WriteLine($"Plan       {plan.Description}");
    Console.WriteLine($"Time       {milliseconds:F4} ms a product");
    Console.WriteLine($"Bandwidth  {bytes / milliseconds / 1e6:F1} GB/s");
    Console.WriteLine($"Norm of y  {norm:0.00000000000000e0}");
}
