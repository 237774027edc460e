// Counts the triangles of a graph in a file: SNAP text, CSV, GraphChallenge .tsv or .bel, or Matrix Market.
using System.Diagnostics;
using NVMathNet;
using NVMathNet.Sparse;

TriangleAlgorithm algorithm = TriangleAlgorithm.Auto;
if (args.Length is not (1 or 2)
    || (
        args is [_, string name]
            && !(Enum.TryParse(name, ignoreCase: true, out algorithm) && Enum.IsDefined(algorithm))))
{
    Console.Error.WriteLine($"usage: Triangles FILE [{string.Join('|', Enum.GetNames<TriangleAlgorithm>())}]");
    return 1;
}

try
{
    using var counter = TriangleCounter.Create(algorithm);
    double reading = Seconds(() => counter.ReadData(args[0]));
    double preparing = Seconds(counter.SetupData);

    // The first count also loads its kernels, so the second is the one timed.
    long triangles = counter.Count();
    double counting = Seconds(() => counter.Count());

    Console.WriteLine($"Device      {CudaDevice.GetCurrent().Name}");
    Console.WriteLine($"Graph       {counter.VertexIds.Length:N0} vertices, {counter.NumEdges:N0} edges");
    Console.WriteLine($"Triangles   {triangles:N0}");
    Console.WriteLine($"Clustering  {counter.ClusteringCoefficients().DefaultIfEmpty().Average():F4} on average");
    Console.WriteLine(
        $"Time        {reading * 1e3:F1} ms to read, {preparing * 1e3:F1} ms to set up, {counting * 1e3:F3} ms to "
            + "count");
    Console.WriteLine($"Speed       {counter.NumEdges / counting:N0} edges a second");
    return 0;
}
catch (Exception error) when (error is IOException or InvalidDataException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static double Seconds(Action action)
{
    long start = Stopwatch.GetTimestamp();
    action();
    return Stopwatch.GetElapsedTime(start).TotalSeconds;
}
