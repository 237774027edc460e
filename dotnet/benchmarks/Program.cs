// The benchmarks that need .NET: the cost of a call, and the CPU beside the libraries that its users have today.
global using NVMathNet;
global using NVMathNet.Sparse;
using Ashlar.Benchmarks;

Dictionary<string, Func<Report, Task>> suites = new()
{
    ["dotnet-call"] = CallSuite.Run,
    ["dotnet-assemble"] = OnCpu(AssemblySuite.Run),
    ["dotnet-spmv"] = OnCpu(SolverSuites.Product),
    ["dotnet-iterative"] = OnCpu(SolverSuites.Iterative),
    ["dotnet-direct"] = OnCpu(SolverSuites.Direct),
    ["dotnet-read"] = OnCpu(ReadSuite.Run),
    ["dotnet-spgemm"] = OnCpu(GraphSuites.SpGemm),
    ["dotnet-triangles"] = OnCpu(GraphSuites.Triangles),
};

if (args is not ([_] or [_, "--json", _]) || !suites.TryGetValue(args[0], out Func<Report, Task>? run))
{
    Console.Error.WriteLine($"usage: Benchmarks {string.Join('|', suites.Keys)} [--json FILE]");
    return 1;
}

try
{
    await run(new Report(args[0], args.ElementAtOrDefault(2)));
    return 0;
}
catch (InvalidOperationException error)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static Func<Report, Task> OnCpu(Action<Report> suite) => report =>
{
    CudaDevice.Cpu.SetAsCurrent();
    suite(report);
    return Task.CompletedTask;
};
