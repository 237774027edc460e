global using System.Numerics;
global using Ashlar.Native;
global using static Ashlar.Native.Interop;
