using System.Runtime.CompilerServices;
using NVMathNet;
using NVMathNet.Sparse;

/// <summary>Lets the package's test steer the program of examples.</summary>
internal static class Hooks
{
    [ModuleInitializer]
    internal static void Start()
    {
        if (Environment.GetEnvironmentVariable("PRETEND_RUNTIME") is { } runtime)
        {
            AppContext.SetData("RUNTIME_IDENTIFIER", runtime);
        }

        if (Environment.GetEnvironmentVariable("LEAVE_OBJECTS") is not null)
        {
            new Thread(MultiplyForEver) { IsBackground = true }.Start();
        }
    }

    /// <summary>The process ends while this is in mid-call, with nothing disposed.</summary>
    private static void MultiplyForEver()
    {
        int[] all = [.. Enumerable.Range(0, 100_000)];
        var plan = new SpmvPlan<double>(
            SparseMatrix.FromTriplets<double>(all.Length, all.Length, all, all, new double[all.Length]));
        while (true)
        {
            plan.Execute(new DeviceBuffer<double>(all.Length), new DeviceBuffer<double>(all.Length), new CudaStream());
        }
    }
}
