// Runs a program as a CAD program runs a plug-in: it loads the assembly, and knows nothing of its dependencies.
using System.Reflection;

MethodInfo main = Assembly.LoadFrom(args[0]).EntryPoint!;
return (int)main.Invoke(null, [Array.Empty<string>()])!;
